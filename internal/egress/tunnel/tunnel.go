// Package tunnel gives connections to a guest that can make no socket: the embedded runtime, where it has no namespaces.
//
// The guest writes "host:port" to a descriptor that it has inherited, and the host answers with one byte. That is an
// errno, or 0 together with two descriptors. The first is a stream, whose other end the filter has. The second is a
// pipe, which gets a byte if the stream ends in a reset. Neither is a socket of any network.
package tunnel

import "syscall"

// Variable has the number of the guest's descriptor, if it has one.
const Variable = "HUTCH_TUNNEL"

// ErrNoSuchHost is the answer for a name that does not resolve.
const ErrNoSuchHost = syscall.ENOENT
