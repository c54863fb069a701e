//go:build linux

package broker

// Network is a command's way to the sandbox's sockets.
type Network interface{}

// handleSocket ends a call if it is one on a socket, and says whether it is.
func (b *Broker) handleSocket(call) bool { return false }
