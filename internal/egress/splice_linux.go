package egress

import (
	"io"
	"net"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	pipeSize = 512 << 10
	// maxSplicers keeps the process to a quarter of a user's usual allowance of pipe memory. Beyond the
	// allowance, the kernel shrinks the new pipes of all the user's programs.
	maxSplicers = 32
)

var splicers atomic.Int32

// splicer moves bytes between two TCP sockets through a pipe, without copying them.
type splicer struct {
	dst, src syscall.RawConn
	pipe     [2]int
}

// newSplicer returns nil if the connections cannot be spliced, or no pipe is to spare.
func newSplicer(dst, src net.Conn) *splicer {
	to, okTo := dst.(*net.TCPConn)
	from, okFrom := src.(*net.TCPConn)
	if !okTo || !okFrom {
		return nil
	}
	rawTo, errTo := to.SyscallConn()
	rawFrom, errFrom := from.SyscallConn()
	var pipe [2]int
	if splicers.Add(1) > maxSplicers || errTo != nil || errFrom != nil || unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		splicers.Add(-1)
		return nil
	}
	_, _ = unix.FcntlInt(uintptr(pipe[0]), unix.F_SETPIPE_SZ, pipeSize) // the default size works, more slowly
	return &splicer{rawTo, rawFrom, pipe}
}

// move waits for the source, and passes on what it has, up to limit bytes.
func (s *splicer) move(limit int64) (int64, error) {
	var n int64
	var failure error
	step := func(from, to int, size int64) (done bool) {
		for {
			moved, err := unix.Splice(from, nil, to, nil, int(size), unix.SPLICE_F_NONBLOCK)
			if err != unix.EINTR {
				n, failure = int64(moved), err
				return err != unix.EAGAIN
			}
		}
	}
	err := s.src.Read(func(fd uintptr) bool { return step(int(fd), s.pipe[1], min(limit, pipeSize)) })
	switch {
	case err != nil:
		return 0, err
	case failure != nil:
		return 0, failure
	case n == 0:
		return 0, io.EOF
	}
	total := n
	for left := total; left > 0; left -= n {
		if err := s.dst.Write(func(fd uintptr) bool { return step(s.pipe[0], int(fd), left) }); err != nil {
			failure = err
		}
		if failure != nil {
			return total - left, writeError{failure}
		}
	}
	return total, nil
}

func (s *splicer) close() {
	_, _ = unix.Close(s.pipe[0]), unix.Close(s.pipe[1])
	splicers.Add(-1)
}
