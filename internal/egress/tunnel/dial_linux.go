package tunnel

import (
	"context"
	"io"
	"net"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// asking is held for one request. The host answers at once, even if the connection has to wait.
var asking sync.Mutex

// Dialer gives the guest's way to connect, or nil if it has no tunnel.
func Dialer() func(ctx context.Context, network, address string) (net.Conn, error) {
	fd, err := strconv.Atoi(os.Getenv(Variable))
	if err != nil {
		return nil
	}
	return func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(fd, address)
		if err == ErrNoSuchHost {
			host, _, _ := net.SplitHostPort(address)
			err = &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
		}
		if err != nil {
			return nil, &net.OpError{Op: "dial", Net: network + " " + address, Err: err}
		}
		return conn, nil
	}
}

func dial(fd int, address string) (net.Conn, error) {
	asking.Lock()
	defer asking.Unlock()
	if _, err := unix.Write(fd, []byte(address)); err != nil {
		return nil, err
	}
	answer, control := []byte{byte(unix.ENETDOWN)}, make([]byte, unix.CmsgSpace(2*4))
	_, size, _, _, err := unix.Recvmsg(fd, answer, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	} else if answer[0] != 0 {
		return nil, unix.Errno(answer[0])
	}
	var given []int
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) > 0 {
		given, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(given) != 2 {
		fds.CloseAll(given...)
		return nil, unix.EMFILE
	}
	conn, err := fds.Conn(given[0])
	if err != nil {
		fds.CloseAll(given[1])
		return nil, err
	}
	return guestEnd{conn, os.NewFile(uintptr(given[1]), "tunnel")}, nil
}

type guestEnd struct {
	net.Conn
	alarm *os.File
}

func (e guestEnd) Read(p []byte) (int, error) {
	n, err := e.Conn.Read(p)
	if err == io.EOF && e.wasReset() {
		err = unix.ECONNRESET
	}
	return n, err
}

func (e guestEnd) Write(p []byte) (int, error) {
	n, err := e.Conn.Write(p)
	if err != nil && e.wasReset() {
		err = unix.ECONNRESET
	}
	return n, err
}

func (e guestEnd) wasReset() bool {
	var unread int
	if raw, err := e.alarm.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) }) // unless it is closed
	}
	return unread > 0
}

func (e guestEnd) Close() error {
	_ = e.alarm.Close()
	return e.Conn.Close()
}
