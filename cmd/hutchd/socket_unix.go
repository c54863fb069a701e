//go:build linux || darwin

package main

import (
	"crypto/tls"
	"net"
	"net/http"

	"golang.org/x/sys/unix"
)

// sendPromptly lets the kernel hold little of an answer that it has not sent. A write would otherwise wait for
// megabytes to drain, and a client that reads slowly would seem to have stalled.
func sendPromptly(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	socket, ok := conn.(*net.TCPConn)
	if !ok || state != http.StateNew {
		return
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 64<<10) })
	}
}
