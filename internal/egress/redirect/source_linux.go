package redirect

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// burst is the most items taken in one turn, so that a flooding guest cannot hold up Flush or Close.
	// It exceeds what any of the sockets can queue.
	burst = 2 * backlog
	// backoff is the pause after a failure such as a lack of descriptors.
	backoff = 20 * time.Millisecond
)

// source is a socket on which things arrive. They are taken as they come, and also on demand.
type source struct {
	file   *os.File
	mu     sync.Mutex
	take   func(fd int) error // handles one item, or returns EAGAIN
	closed atomic.Bool
}

// newSource takes ownership of fd.
func newSource(fd int) (*source, error) {
	unix.CloseOnExec(fd)
	if err := unix.SetNonblock(fd, true); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &source{file: os.NewFile(uintptr(fd), "sandbox socket")}, nil
}

// use calls f with the descriptor, which stays open meanwhile.
func (s *source) use(f func(fd int) error) error {
	raw, err := s.file.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	if err := raw.Control(func(fd uintptr) { result = f(int(fd)) }); err != nil {
		return err
	}
	return result
}

// drain takes what is waiting. It returns EAGAIN if that was all.
func (s *source) drain(fd int) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; i < burst && err == nil && !s.closed.Load(); i++ {
		err = s.take(fd)
	}
	return err
}

// run drains the socket whenever it is readable, until it is closed.
func (s *source) run() {
	raw, err := s.file.SyscallConn()
	for err == nil && !s.closed.Load() {
		var failure error
		waitErr := raw.Read(func(fd uintptr) bool {
			failure = s.drain(int(fd))
			return !errors.Is(failure, unix.EAGAIN)
		})
		if !s.closed.Load() && (waitErr != nil || failure != nil) {
			time.Sleep(backoff)
		}
	}
}

func (s *source) close() {
	if s != nil {
		s.closed.Store(true)
		_ = s.file.Close()
	}
}
