// Package bridge connects a host and a guest with JSON-RPC 2.0, one message a
// line. docs/bridge.md specifies the protocol.
//
// Both ends may call, concurrently, and may cancel their calls. The peer is not
// trusted: all that it sends is held to [Limits] while it is read, and the first
// violation ends the connection.
package bridge
