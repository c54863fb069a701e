//go:build linux

package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const (
	// answerPatience is how long a helper has to answer, its own start included.
	answerPatience = 10 * time.Second
	// vacateGrace is how long a canceled request waits for its child to leave the caller's cgroup.
	vacateGrace = 100 * time.Millisecond
	// attempts is how many helpers one request may wear out.
	attempts = 3
)

// Spawner starts forked children. The zero value is ready. It starts its helper process on first use,
// and replaces one that has died, is stopped or does not answer.
type Spawner struct {
	// Binary is the program that becomes the helper process. The default is this one.
	Binary string

	patience time.Duration // if it is not answerPatience
	prepare  sync.Once
	turn     chan struct{}  // is full while a request is under way, even one whose caller has left
	work     sync.WaitGroup // requests and helpers

	mu     sync.Mutex // is never held while waiting
	helper *helper
	closed bool
}

// Fork starts a child with the given clone flags. If cgroup is not negative, the child is born in
// that cgroup v2 directory. A refusal by the kernel is an [*Error]. When ctx ends, it returns promptly,
// and a child that arrives later is disposed of. The error is then ctx's and not its cause, which could pass for the kernel's.
func (s *Spawner) Fork(ctx context.Context, flags uint64, cgroup int) (*Process, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if direct != nil {
		return direct.fork(flags, cgroup)
	}
	return s.request(ctx, flags|unix.CLONE_PIDFD, cgroup)
}

// ForkUnconfined starts a child for a host that runs commands with no sandbox, and that waits for all of
// its children itself. The child has none of the host's memory, and cannot be traced. No pidfd is needed,
// which gVisor and older kernels lack. A Spawner serves either this or [Spawner.Fork].
func (s *Spawner) ForkUnconfined(ctx context.Context) (conn *Conn, pid int, err error) {
	process, err := s.request(ctx, forked.Unconfined, -1)
	if err != nil {
		return nil, 0, err
	}
	return process.Conn, process.PID, nil
}

// IsHelper says whether pid is the helper process.
func (s *Spawner) IsHelper(pid int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.helper != nil && !s.helper.killed.Load() && s.helper.process.Pid == pid
}

func (s *Spawner) request(ctx context.Context, flags uint64, cgroup int) (*Process, error) {
	cgroup, err := s.takeTurn(ctx, cgroup)
	if err != nil {
		return nil, err
	}
	var process *Process
	var failure error
	answered, finished := make(chan struct{}), make(chan struct{})
	go func() {
		defer s.work.Done()
		defer close(finished)
		process, failure = s.ask(ctx, flags, cgroup)
		fds.CloseAll(cgroup)
		<-s.turn
		select {
		case answered <- struct{}{}:
		case <-ctx.Done():
			if failure == nil {
				process.abandon()
			}
		}
	}()
	select {
	case <-answered:
		return process, failure
	case <-ctx.Done():
	}
	if cgroup >= 0 { // the caller cannot remove it while the child is in it
		select {
		case <-finished:
		case <-time.After(vacateGrace):
		}
	}
	return nil, ctx.Err()
}

// takeTurn begins a request. It gives a copy of cgroup, since the request may outlive its caller.
func (s *Spawner) takeTurn(ctx context.Context, cgroup int) (_ int, err error) {
	s.prepare.Do(func() { s.turn = make(chan struct{}, 1) })
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return -1, ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		err = os.ErrClosed
	} else if cgroup >= 0 {
		cgroup, err = unix.FcntlInt(uintptr(cgroup), unix.F_DUPFD_CLOEXEC, 0)
	}
	if err != nil {
		<-s.turn
		return -1, fmt.Errorf("ask the spawner: %w", err)
	}
	s.work.Add(1)
	return cgroup, nil
}

func (s *Spawner) ask(ctx context.Context, flags uint64, cgroup int) (*Process, error) {
	for attempt := 1; ; attempt++ {
		h, err := s.liveHelper()
		if err != nil {
			return nil, fmt.Errorf("start the spawner: %w", err)
		}
		process, err := h.fork(flags, cgroup, cmp.Or(s.patience, answerPatience))
		lost := errors.Is(err, ErrGone) || errors.Is(err, os.ErrDeadlineExceeded)
		if !lost || attempt == attempts || ctx.Err() != nil {
			return process, err
		}
	}
}

// liveHelper gives the helper, or a new one. The caller has the turn.
func (s *Spawner) liveHelper() (*helper, error) {
	s.mu.Lock()
	h, closed := s.helper, s.closed
	s.mu.Unlock()
	if closed {
		return nil, os.ErrClosed
	}
	if h != nil && !h.killed.Load() {
		return h, nil
	}
	h, err := startHelper(cmp.Or(s.Binary, "/proc/self/exe"))
	if err != nil {
		return nil, err
	}
	s.work.Go(h.watch)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.helper = h
	if s.closed {
		h.kill()
	}
	return h, nil
}

// Close kills the helper process, and fails any request. Children that were delivered live on. It waits
// only for killed processes to be reaped, and leaves one that is stuck in the kernel to the background.
func (s *Spawner) Close() {
	s.mu.Lock()
	s.closed = true
	h := s.helper
	s.mu.Unlock()
	if h != nil {
		h.kill()
	}
	reaped := make(chan struct{})
	go func() {
		s.work.Wait()
		close(reaped)
	}()
	select {
	case <-reaped:
	case <-time.After(exitPatience):
	}
}
