//go:build linux

package seccomp

import "golang.org/x/sys/unix"

// shareSockets is the part of [shareHost] that is about sockets.
func shareSockets(verdicts []code) {
	for _, number := range []uint32{unix.SYS_SOCKET, unix.SYS_BIND, unix.SYS_CONNECT, unix.SYS_LISTEN} {
		verdicts[number] = code{refuse(unix.EACCES)}
	}
	verdicts[unix.SYS_SOCKETPAIR] = ofType(verdicts[unix.SYS_SOCKETPAIR], unix.SOCK_STREAM, unix.SOCK_SEQPACKET) // a datagram can be sent anywhere
}

// socketRules is the part of [Command.besideHost] that is about sockets.
func (c Command) socketRules() []rule { return nil }
