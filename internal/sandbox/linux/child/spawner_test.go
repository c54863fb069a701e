//go:build linux

package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// started gives a Spawner whose helper is running, and checks at the end that nothing is left.
func started(t *testing.T) *Spawner {
	s, before := new(Spawner), testenv.Descriptors(t)
	t.Cleanup(func() {
		s.Close()
		if left := procfs.Descendants(os.Getpid()); len(left) > 0 || testenv.Descriptors(t) != before {
			t.Errorf("processes %v and %d descriptors are left", left, testenv.Descriptors(t)-before)
		}
	})
	forks(t, s)
	return s
}

func forks(t *testing.T, s *Spawner) {
	t.Helper()
	process, err := s.Fork(t.Context(), 0, -1)
	check(t, err)
	run(t, process.Conn, new(Program))
	process.Release()
}

// intercept stands between s and its helper. next waits for a request, has the helper serve it, and gives
// a function that passes the answer on.
func intercept(t *testing.T, s *Spawner) (next func() (answer func())) {
	ours, theirs, err := pair(unix.SOCK_SEQPACKET)
	check(t, err)
	s.helper.asking.Lock()
	defer s.helper.asking.Unlock()
	helper := s.helper.conn
	s.helper.conn = ours
	t.Cleanup(func() {
		helper.Close()
		fds.CloseAll(theirs)
	})
	return func() func() {
		request, control := make([]byte, 8), make([]byte, 64)
		_, n, _, _, err := unix.Recvmsg(theirs, request, control, unix.MSG_CMSG_CLOEXEC)
		for err == unix.EINTR {
			_, n, _, _, err = unix.Recvmsg(theirs, request, control, unix.MSG_CMSG_CLOEXEC)
		}
		check(t, err)
		files := forked.Descriptors(control[:n])
		defer fds.CloseAll(files...)
		check(t, helper.write(request, files))
		reply, err := helper.read()
		check(t, err)
		t.Cleanup(func() { fds.CloseAll(reply.Files...) })
		return func() {
			check(t, unix.Sendmsg(theirs, forked.Bytes(&reply.Reply), unix.UnixRights(reply.Files...), nil, 0))
		}
	}
}

// request forks in the background, and lets the child go.
func request(ctx context.Context, s *Spawner) <-chan error {
	result := make(chan error, 1)
	go func() {
		process, err := s.Fork(ctx, 0, -1)
		if err == nil {
			_, err = process.Run(new(Program))
			process.Release()
		}
		result <- err
	}()
	return result
}

func TestSignalledHelperIsReapedAndReplaced(t *testing.T) {
	s := started(t)
	for _, signal := range []unix.Signal{unix.SIGSTOP, unix.SIGKILL} {
		check(t, s.helper.process.Signal(signal))
		testenv.Eventually(t, "the helper's end", func() bool { return len(procfs.Descendants(os.Getpid())) == 0 })
		forks(t, s)
		check(t, s.helper.process.Signal(signal))
		forks(t, s)
	}
	check(t, s.helper.process.Signal(unix.SIGSTOP)) // for Close
}

func TestCancelCostsOthersNothing(t *testing.T) {
	s := started(t)
	helper, next, cause := s.helper, intercept(t, s), unix.EACCES
	ctx, cancel := context.WithCancelCause(t.Context())
	asking := request(ctx, s)
	answer := next()
	queued, other := request(ctx, s), request(t.Context(), s)
	cancel(cause)
	if first, second := <-asking, <-queued; first != context.Canceled || second != context.Canceled {
		t.Errorf("got %v and %v", first, second)
	}
	answer()
	next()()
	if err := <-other; err != nil || s.helper != helper {
		t.Errorf("the other request got %v, from helper %d and not %d", err, s.helper.process.Pid, helper.process.Pid)
	}
}

func TestLostAnswerLeavesNoChild(t *testing.T) {
	for name, c := range map[string]struct {
		patience time.Duration
		mishap   func(*Spawner)
		want     error
	}{
		"silent": {time.Second, func(*Spawner) {}, nil},
		"killed": {time.Hour, func(s *Spawner) { _ = s.helper.process.Kill() }, nil},
		"closed": {time.Hour, (*Spawner).Close, os.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			s := started(t)
			delivered, err := s.Fork(t.Context(), 0, -1)
			check(t, err)
			defer delivered.Release()
			own := exec.Command("sh", "-c", "exit 3") // a zombie of the host program's
			check(t, own.Start())
			next := intercept(t, s)
			s.patience = c.patience
			result := request(t.Context(), s)
			next()
			c.mishap(s)
			if err := <-result; !errors.Is(err, c.want) {
				t.Errorf("got %v", err)
			}
			s.Close()
			run(t, delivered.Conn, new(Program))
			if err := own.Wait(); fmt.Sprint(err) != "exit status 3" {
				t.Errorf("the host's own child: %v", err)
			}
		})
	}
}

func TestRefusedForkNamesItsCause(t *testing.T) {
	var spawner Spawner
	defer spawner.Close()
	var refused *Error
	if _, err := spawner.Fork(t.Context(), unix.CLONE_NEWNS|unix.CLONE_FS, -1); !errors.As(err, &refused) || refused.Verb != "clone" {
		t.Errorf("got %v", err)
	}
}

func TestRunningOutOfDescriptorsLeavesNoZombie(t *testing.T) {
	var spawner Spawner
	defer spawner.Close()
	first, err := spawner.Fork(t.Context(), 0, -1)
	check(t, err)
	first.Release()

	var limit unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	check(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { check(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	var filling []int
	for fd, err := unix.Dup(2); err == nil; fd, err = unix.Dup(2) {
		filling = append(filling, fd)
	}
	fds.CloseAll(filling[:2]...) // room for the socket pair, and none for the pidfd
	_, err = spawner.Fork(t.Context(), 0, -1)
	fds.CloseAll(filling[2:]...)
	spawner.Close()
	if _, left := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); !errors.Is(err, unix.EMFILE) || left != unix.ECHILD {
		t.Errorf("Fork gave %v, and then wait4 %v", err, left)
	}
}

func TestAPIDStaysTheChildsWhileItIsUsed(t *testing.T) {
	process, err := started(t).Fork(t.Context(), 0, -1)
	check(t, err)
	released := make(chan bool)
	check(t, process.WithPID(func(pid int) error {
		go func() { released <- process.Release() }()
		for !process.Exited() {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(20 * time.Millisecond) // in which it would be reaped
		_, err := os.Stat(fmt.Sprint("/proc/", pid))
		return err
	}))
	<-released
	if err := process.WithPID(func(int) error { return nil }); !errors.Is(err, ErrGone) {
		t.Errorf("the pid of a reaped child was given out: %v", err)
	}
}
