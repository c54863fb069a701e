package snapshot

import (
	"cmp"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// The functions here pass a file's pages from one machine to another by reference, so that a large file is copied once.
// Each says how much it has moved. Where that is not all, and there is no error, the caller copies the rest.

// socketOf gives nil for anything but a bare connection. A wrapper may count or change the bytes.
func socketOf(stream any) (raw syscall.RawConn) {
	switch conn := stream.(type) {
	case *net.UnixConn:
		raw, _ = conn.SyscallConn()
	case *net.TCPConn:
		raw, _ = conn.SyscallConn()
	}
	return raw
}

// whenReady repeats a call on a socket until it does not have to wait. wait is the socket's Read or Write.
func whenReady(wait func(func(uintptr) bool) error, call func(socket int) (int64, error)) (n int64, err error) {
	closed := wait(func(socket uintptr) bool {
		for {
			if n, err = call(int(socket)); err != unix.EINTR {
				return err != unix.EAGAIN
			}
		}
	})
	return n, cmp.Or(closed, err)
}

func sendFile(to io.Writer, file int, offset, length int64) (sent int64) {
	for socket := socketOf(to); socket != nil && sent < length; {
		n, err := whenReady(socket.Write, func(socket int) (int64, error) {
			n, err := unix.Sendfile(socket, file, new(offset+sent), int(length-sent))
			return int64(n), err
		})
		if err != nil || n == 0 {
			break
		}
		sent += n
	}
	return sent
}

// A pipe is made when it is first needed.
type pipe struct {
	ends []int
}

func (p *pipe) close() { fds.CloseAll(p.ends...) }

func (p *pipe) toConn(to io.Writer, from io.Reader, length int64) (int64, error) {
	socket := socketOf(to)
	if socket == nil {
		return 0, nil
	}
	return p.move(from, length, func(most int) (int64, error) {
		n, err := whenReady(socket.Write, func(socket int) (int64, error) {
			return unix.Splice(p.ends[0], nil, socket, nil, most, unix.SPLICE_F_NONBLOCK)
		})
		if err != nil {
			return 0, writeError{err}
		}
		return n, nil
	})
}

func (p *pipe) toFile(file int, offset int64, from io.Reader, length int64) (int64, error) {
	return p.move(from, length, func(most int) (int64, error) {
		n, err := unix.Splice(p.ends[0], nil, file, &offset, most, 0)
		if err != unix.EINVAL { // or else the file system takes nothing from a pipe
			return n, err
		}
		part := make([]byte, most)
		read, err := unix.Read(p.ends[0], part)
		if err != nil {
			return 0, err
		}
		err = writeAt(file, part[:read], offset)
		offset += int64(read)
		return int64(read), err
	})
}

// move fills the pipe and drains it, in turns.
func (p *pipe) move(from io.Reader, length int64, drain func(most int) (int64, error)) (moved int64, err error) {
	socket := socketOf(from)
	if socket == nil || !p.open() {
		return 0, nil
	}
	for moved < length {
		held, err := whenReady(socket.Read, func(socket int) (int64, error) {
			return unix.Splice(socket, nil, p.ends[1], nil, int(min(length-moved, window)), unix.SPLICE_F_NONBLOCK)
		})
		if err != nil || held == 0 { // a plain read will tell why
			break
		}
		for held > 0 {
			n, err := drain(int(held))
			if err != nil || n == 0 {
				return moved, cmp.Or(err, io.ErrShortWrite)
			}
			held, moved = held-n, moved+n
		}
	}
	return moved, nil
}

func (p *pipe) open() bool {
	if p.ends == nil {
		ends := make([]int, 2)
		if unix.Pipe2(ends, unix.O_CLOEXEC) != nil {
			return false
		}
		_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, window) // a small one is only slower
		p.ends = ends
	}
	return true
}
