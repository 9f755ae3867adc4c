// Package api holds the messages of the public operations. The router takes and
// returns them, the SDK sends them over gRPC, and the HTTP face maps them to JSON.
package api
