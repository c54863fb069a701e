//go:build unix

package fds

import (
	"net"
	"os"
)

// Conn takes over a connected socket.
func Conn(fd int) (net.Conn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer func() { _ = file.Close() }()
	return net.FileConn(file)
}
