package tunnel

import (
	"errors"
	"net"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// A Judge gives what takes over a connection, or the errno that refuses it.
type Judge func(host string, port uint16) (handle func(net.Conn), err error)

// Serve gives the guest's descriptor, and answers one request after another until every copy of that is closed.
func Serve(judge Judge) (int, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	go func() {
		file := fds.Pollable(ends[0], "tunnel")
		defer func() { _ = file.Close() }()
		raw, _ := file.SyscallConn() // fails only for a nil file
		for request := make([]byte, 512); ; {
			size, err := file.Read(request)
			if err != nil {
				return
			}
			given, err := open(judge, string(request[:size]))
			errno, rights := unix.Errno(0), unix.UnixRights(given...)
			if err != nil {
				errno, rights = unix.EIO, nil
				errors.As(err, &errno)
			}
			// A guest that does not read its answers gets no more.
			_ = raw.Control(func(fd uintptr) { err = unix.Sendmsg(int(fd), []byte{byte(errno)}, rights, nil, unix.MSG_NOSIGNAL) })
			if fds.CloseAll(given...); err != nil {
				return
			}
		}
	}()
	return ends[1], nil
}

// open gives the guest's descriptors for a connection.
func open(judge Judge, address string) ([]int, error) {
	host, portText, err := net.SplitHostPort(address)
	port, errPort := strconv.ParseUint(portText, 10, 16)
	if err != nil || errPort != nil {
		return nil, unix.EINVAL
	}
	handle, err := judge(host, uint16(port))
	if err != nil {
		return nil, err
	}
	stream, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	conn, err := fds.Conn(stream[0])
	var alarm [2]int
	if err == nil {
		if err = unix.Pipe2(alarm[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
			_ = conn.Close()
		}
	}
	if err != nil {
		fds.CloseAll(stream[1])
		return nil, err
	}
	handle(&hostEnd{UnixConn: conn.(*net.UnixConn), alarm: alarm[1]})
	return []int{stream[1], alarm[0]}, nil
}

type hostEnd struct {
	*net.UnixConn
	alarm int
	ended sync.Once
}

// SetLinger is how the filter asks for a reset, before it closes a connection.
func (e *hostEnd) SetLinger(int) error {
	e.ended.Do(func() {
		_, _ = unix.Write(e.alarm, []byte{1}) // unless the guest has gone
		fds.CloseAll(e.alarm)
	})
	return nil
}

func (e *hostEnd) Close() error {
	e.ended.Do(func() { fds.CloseAll(e.alarm) })
	return e.UnixConn.Close()
}
