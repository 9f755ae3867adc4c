// Package callstream packs many concurrent calls into one bidirectional gRPC
// stream, at a tenth of the cost of a unary RPC each. Payloads are opaque.
//
// Nothing waits for a batch to fill: what arrives while one frame is being sent
// goes into the next. Answers return in the order they are ready.
//
// Invariants:
//   - A call runs at most once. One that fails with [ErrNotSent] did not run and
//     never will; one that fails with [ErrNoAnswer] may have. Retrying is the caller's choice.
//   - Both ends bound a stream's calls and bytes in flight. A client that stops
//     reading holds no worker, and so delays no other stream.
//   - Calls beyond that wait in a bounded queue, and then fail at once with [ErrBusy].
//   - A server with an [Admission] also bounds all its streams together, and refuses the calls beyond that.
//   - A server that goes silent fails its calls within 700 ms. One that is only
//     slow to answer, or behind a slow link, does not. An idle stream sends nothing.
//   - The bytes of a payload that was received are never reused, so its receiver may alias them.
package callstream
