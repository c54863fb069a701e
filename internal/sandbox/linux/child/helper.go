//go:build linux

package child

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// helper is one process of a [Spawner]'s. It leads a session, in which its children are born.
type helper struct {
	process   *os.Process
	conn      *Conn
	killed    atomic.Bool
	delivered sync.Map // by pid, each child that has a [Process] and is not yet reaped

	asking     sync.Mutex
	unanswered bool // it may have forked a child whose pid never arrived
}

func startHelper(binary string) (*helper, error) {
	conn, theirs, err := pair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(theirs), "spawner")
	defer func() { _ = socket.Close() }()
	env := []string{forked.SpawnerEnv, "GOMAXPROCS=1", "GOMEMLIMIT=8MiB"}
	if path, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok { // a host built with cgo may need it to start
		env = append(env, "LD_LIBRARY_PATH="+path)
	}
	process, err := os.StartProcess(binary, []string{"hutch"}, &os.ProcAttr{
		Env:   env,
		Files: []*os.File{socket, nil, os.Stderr},
		Sys:   &syscall.SysProcAttr{Setsid: true}, // out of reach of the terminal's signals
	})
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &helper{process: process, conn: conn}, nil
}

// fork makes one request. It kills a helper that gives no answer.
func (h *helper) fork(flags uint64, cgroup int, patience time.Duration) (*Process, error) {
	conn, theirs, err := Pair()
	if err != nil {
		return nil, err
	}
	defer fds.CloseAll(theirs)
	files := []int{theirs}
	if cgroup >= 0 {
		files = append(files, cgroup)
	}
	h.asking.Lock()
	defer h.asking.Unlock()
	h.conn.SetDeadline(time.Now().Add(patience))
	var reply Reply
	err = h.conn.write(forked.Bytes(&flags), files)
	if err == nil {
		reply, err = h.conn.read()
	}
	switch {
	case err == nil && reply.Event == forked.Done && flags&forked.Unconfined != 0:
		return &Process{Conn: conn, PID: int(reply.Value)}, nil
	case err == nil && reply.Event == forked.Done && len(reply.Files) == 0: // an old kernel ignores the flag
		discard(int(reply.Value))
		err = &Error{Verb: "clone", Errno: unix.ENOSYS}
	case err == nil && reply.Event == forked.Done:
		process := &Process{Conn: conn, PID: int(reply.Value), pidfd: fds.Pollable(reply.Files[0], "pidfd"), helper: h}
		h.delivered.Store(process.PID, process)
		return process, nil
	case err == nil:
		err = &Error{Verb: "clone", Errno: syscall.Errno(reply.Errno)}
	case reply.Event == forked.Done: // there was no room for the pidfd
		discard(int(reply.Value))
	default:
		if h.killed.Load() { // which closed the socket
			err = ErrGone
		}
		h.unanswered = flags&forked.Unconfined == 0 // such a child exits with its socket, and the host reaps it
		err = fmt.Errorf("ask the spawner: %w", err)
		h.kill()
	}
	conn.Close()
	return nil, err
}

func (h *helper) kill() {
	h.killed.Store(true)
	_ = h.process.Kill()
	h.conn.Close()
}

// watch kills the helper if it stops, and reaps it when it has died.
func (h *helper) watch() {
	h.await(unix.WEXITED | unix.WSTOPPED)
	h.kill()
	h.await(unix.WEXITED)
	h.asking.Lock()
	defer h.asking.Unlock()
	if h.unanswered {
		h.discardUndelivered()
	}
	_, _ = h.process.Wait()
}

// await leaves the helper unreaped. It fails only if a host that reaps all of its children got there first.
func (h *helper) await(states int) {
	for unix.Waitid(unix.P_PID, h.process.Pid, new(unix.Siginfo), states|unix.WNOWAIT, nil) == unix.EINTR {
	}
}

// discardUndelivered finds the dead helper's children by their session. No process of the host program's
// can be in it, and its id cannot pass to another while the helper is unreaped.
func (h *helper) discardUndelivered() {
	for _, pid := range procfs.Children(os.Getpid()) {
		if _, delivered := h.delivered.Load(pid); delivered || pid == h.process.Pid {
			continue
		}
		if stat, _ := procfs.StatOf(pid); stat.Session == h.process.Pid {
			discard(pid)
		}
	}
}

// discard kills and reaps a child that has been sent no program, and so cannot be stuck in one.
func discard(pid int) {
	_ = unix.Kill(pid, unix.SIGKILL)
	for unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WALL, nil) == unix.EINTR {
	}
}
