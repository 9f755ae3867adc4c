// Package raftlog replicates opaque commands with hashicorp/raft. It knows
// nothing of tags.
//
// A node opens one [Store] and, if it has peers, one [Network], and then a
// [Replica] for each group it hosts. The package keeps these invariants:
//
//   - A command is answered only after a majority of voters has synced it and
//     the leader's [StateMachine] has applied it.
//   - Every error from [Replica.Propose] except [ErrOutcomeUnknown] means that
//     the command was not applied and never will be.
//   - [Replica.Barrier] proves leadership after the call began, without
//     trusting any clock.
//   - The log is the machine's only write-ahead log: an entry is deleted only
//     once a durable checkpoint covers it.
//   - A machine's applied index never goes down while its replica is open.
//
// Three lifetimes nest. A Replica lasts from Open to Close. It runs one
// instance of hashicorp/raft at a time, and replaces it when the library's
// memory can no longer be trusted. An instance has a tenure for each term in
// which it leads, and the tenure owns the queues of writes and reads.
//
// Known faults of hashicorp/raft v1.7.3 are guarded against where they would
// strike, mostly in the two halves of the transport, inbound and outbound.
package raftlog
