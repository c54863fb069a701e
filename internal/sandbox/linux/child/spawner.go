//go:build linux

package child

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// direct is set in a process that forks its puppets itself.
var direct *directFork

type directFork struct {
	sync.Mutex
	forked.Forker
	from, to int // the addresses of the process's arguments and environment
}

// ForkLeanly is [ForkDirectly] if puppets can be given none of this process's heap, and says whether.
func ForkLeanly() bool {
	if forker, err := forked.NewForker(true); err == nil && forker.Lean {
		direct = &directFork{Forker: forker}
	}
	return direct != nil
}

// ForkDirectly makes this process fork puppets itself, which saves starting a spawner. It suits only
// a small program that runs one sandbox, since each puppet may hold a copy of its memory. Call it first.
func ForkDirectly() {
	if direct != nil || ForkLeanly() {
		return
	}
	forker, err := forked.NewForker(false)
	if err != nil {
		return
	}
	stat, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		return
	}
	const argStart, envEnd = 48 - 3, 51 - 3 // proc_pid_stat(5) counts from 1, and two fields precede
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= envEnd {
		return
	}
	from, _ := strconv.Atoi(fields[argStart])
	to, _ := strconv.Atoi(fields[envEnd])
	if 0 < from && from < to {
		direct = &directFork{Forker: forker, from: from, to: to}
	}
}

// Direct says whether this process forks puppets itself, and so runs one sandbox.
func Direct() bool { return direct != nil }

// Forget adds the step that wipes the host's command line and environment from a new puppet.
func Forget(p *Program) {
	if direct != nil {
		p.Call(forked.OpClear, direct.from, direct.to-direct.from)
	}
}

// Spawner starts puppets. The zero value is ready, and starts its helper process on first use.
type Spawner struct {
	// Binary is the program that becomes the helper process. The default is this one.
	Binary string

	mu      sync.Mutex
	conn    *Conn
	process *os.Process
}

// Process is a puppet that is a child of this process.
type Process struct {
	*Conn
	PID     int
	pidfd   *os.File
	release sync.Once
	exited  bool
}

// Fork starts a puppet with the given clone flags. If cgroup is not negative, the puppet is born in
// that cgroup v2 directory. A refusal by the kernel is an [*Error].
func (s *Spawner) Fork(flags uint64, cgroup int) (*Process, error) {
	conn, theirs, err := Pair()
	if err != nil {
		return nil, err
	}
	defer fds.CloseAll(theirs)
	var pid, pidfd int
	if direct != nil {
		direct.Lock()
		pid, pidfd, err = direct.Fork(flags, theirs, cgroup)
		direct.Unlock()
	} else if pid, pidfd, err = s.ask(flags, theirs, cgroup); errors.Is(err, ErrGone) {
		pid, pidfd, err = s.ask(flags, theirs, cgroup) // somebody killed the spawner; a new one starts
	}
	if err != nil {
		conn.Close()
		if errno, ok := err.(syscall.Errno); ok {
			err = &Error{Verb: "clone", Errno: errno}
		}
		return nil, err
	}
	return &Process{Conn: conn, PID: pid, pidfd: fds.Pollable(pidfd, "pidfd")}, nil
}

func (s *Spawner) ask(flags uint64, socket, cgroup int) (pid, pidfd int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		if err := s.start(); err != nil {
			return 0, -1, fmt.Errorf("start the spawner: %w", err)
		}
	}
	files := []int{socket}
	if cgroup >= 0 {
		files = append(files, cgroup)
	}
	var reply Reply
	if err = s.conn.write(forked.Bytes(&flags), files); err == nil {
		reply, err = s.conn.read()
	}
	switch {
	case err != nil && reply.Event == forked.Done: // there was no room for the pidfd, and nobody else will reap the puppet
		_ = unix.Kill(int(reply.Value), unix.SIGKILL)
		for _, failure := unix.Wait4(int(reply.Value), nil, unix.WALL, nil); failure == unix.EINTR; {
			_, failure = unix.Wait4(int(reply.Value), nil, unix.WALL, nil)
		}
		return 0, -1, err
	case err != nil:
		s.stop()
		return 0, -1, fmt.Errorf("ask the spawner: %w", err)
	case reply.Event == forked.Failed:
		return 0, -1, syscall.Errno(reply.Errno)
	}
	return int(reply.Value), reply.Files[0], nil
}

func (s *Spawner) start() error {
	conn, theirs, err := pair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	socket := os.NewFile(uintptr(theirs), "spawner")
	defer func() { _ = socket.Close() }()
	env := []string{forked.SpawnerEnv, "GOMAXPROCS=1", "GOMEMLIMIT=8MiB"}
	if path, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok { // a host built with cgo may need it to start
		env = append(env, "LD_LIBRARY_PATH="+path)
	}
	s.process, err = os.StartProcess(cmp.Or(s.Binary, "/proc/self/exe"), []string{"hutch"}, &os.ProcAttr{
		Env:   env,
		Files: []*os.File{socket, nil, os.Stderr},
		Sys:   &syscall.SysProcAttr{Setsid: true}, // out of reach of the terminal's signals
	})
	if err != nil {
		conn.Close()
		return err
	}
	s.conn = conn
	return nil
}

func (s *Spawner) stop() {
	if s.conn != nil {
		s.conn.Close()
		_ = s.process.Kill()
		_, _ = s.process.Wait()
		s.conn = nil
	}
}

// Close ends the helper process. Puppets that it started live on.
func (s *Spawner) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

// Kill sends SIGKILL.
func (p *Process) Kill() {
	raw, _ := p.pidfd.SyscallConn()
	_ = raw.Control(func(fd uintptr) { _ = unix.PidfdSendSignal(int(fd), unix.SIGKILL, nil, 0) })
}

// Release closes the puppet's socket, and says whether it then exited. For the init of a pid namespace,
// that means that every process in the namespace has. One that is stuck in the kernel, as on a dead
// network file system, is given up on after a while. Release may be called more than once.
func (p *Process) Release() bool {
	p.Close()
	p.release.Do(func() {
		_ = p.pidfd.SetReadDeadline(time.Now().Add(5 * time.Second))
		if p.exited = p.reap(); !p.exited {
			_ = p.pidfd.SetReadDeadline(time.Time{})
			go p.reap()
		}
	})
	return p.exited
}

func (p *Process) reap() bool {
	raw, _ := p.pidfd.SyscallConn()
	if raw.Read(func(fd uintptr) bool {
		var info unix.Siginfo
		// An error is ECHILD: a host that reaps all of its children got there first.
		err := unix.Waitid(unix.P_PIDFD, int(fd), &info, unix.WEXITED|unix.WNOHANG|unix.WALL, nil)
		return err != nil || info.Signo != 0
	}) != nil {
		return false
	}
	_ = p.pidfd.Close()
	return true
}
