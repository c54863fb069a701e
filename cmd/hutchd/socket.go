package main

import (
	"errors"
	"net"
	"os"
	"time"
)

// patientListener gives connections that tell a slow reader from one that has stalled.
type patientListener struct{ *net.TCPListener }

func (l patientListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return patientConn{conn}, nil
}

type patientConn struct{ *net.TCPConn }

// Write goes on past its deadline for as long as the client takes anything. The kernel wakes a writer only once
// megabytes have drained, so a write that has timed out may have had room for long.
func (c patientConn) Write(data []byte) (int, error) {
	written, err := c.TCPConn.Write(data)
	for n := 1; n > 0 && errors.Is(err, os.ErrDeadlineExceeded); written += n {
		_ = c.SetWriteDeadline(time.Now().Add(10 * time.Second))
		n, err = c.TCPConn.Write(data[written:])
	}
	return written, err
}
