//go:build linux

package shepherd

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Flock starts shepherds. It waits for every child of this process, so a process has one Flock, and
// starts nothing else.
type Flock struct {
	mu        sync.Mutex
	shepherds map[int]chan syscall.WaitStatus
	inherited []int // children from before the agent was executed
}

// NewFlock makes this process a subreaper, which gets the processes of a shepherd that is killed.
func NewFlock() (*Flock, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("become a subreaper: %w", err)
	}
	f, deaths := &Flock{shepherds: map[int]chan syscall.WaitStatus{}, inherited: children()}, make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			f.reap()
		}
	}()
	return f, nil
}

func (f *Flock) reap() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch ended := f.shepherds[pid]; {
		case pid <= 0:
			return
		case status.Stopped() && ended != nil: // by its command
			_ = syscall.Kill(pid, syscall.SIGCONT)
		case status.Stopped():
		case ended != nil:
			delete(f.shepherds, pid)
			ended <- status
		default:
			f.inherited = slices.DeleteFunc(f.inherited, func(known int) bool { return known == pid })
		}
	}
}

// Run returns when every process of the command is dead. They are killed when its first one exits, or
// ctx is done.
func (f *Flock) Run(ctx context.Context, order Order, stdio [3]*os.File) Outcome {
	pid, control, ended, err := f.start(stdio)
	if err != nil {
		return Outcome{Code: 127, Problem: "cannot start a process: " + err.Error()}
	}
	defer func() { _ = control.Close() }()
	defer context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.shepherds[pid] == ended {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})()
	_ = json.NewEncoder(control).Encode(order) // a shepherd that has died is seen below
	var outcome Outcome
	if json.NewDecoder(control).Decode(&outcome) == nil {
		return outcome
	}
	status := <-ended
	for f.killStrays() {
		time.Sleep(time.Millisecond)
	}
	if !status.Signaled() { // its runtime exits on some signals
		return Outcome{Code: 128 + int(syscall.SIGKILL)}
	}
	return Outcome{Code: exitCode(status)}
}

func (f *Flock) start(stdio [3]*os.File) (pid int, control *os.File, ended chan syscall.WaitStatus, err error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil, nil, err
	}
	defer func() { _ = syscall.Close(ends[1]) }()
	_ = syscall.SetNonblock(ends[0], true)
	control, ended = os.NewFile(uintptr(ends[0]), "shepherd"), make(chan syscall.WaitStatus, 1)
	f.mu.Lock()
	defer f.mu.Unlock()
	pid, err = syscall.ForkExec("/proc/self/exe", []string{role}, &syscall.ProcAttr{
		Env:   []string{"GOMAXPROCS=1"},
		Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd(), uintptr(ends[1])},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		_ = control.Close()
		return 0, nil, nil, err
	}
	f.shepherds[pid] = ended
	return pid, control, ended, nil
}

// killStrays kills the children that are no shepherds, and says whether there were any.
func (f *Flock) killStrays() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	strays := slices.DeleteFunc(children(), func(pid int) bool { return f.shepherds[pid] != nil || slices.Contains(f.inherited, pid) })
	kill(strays)
	return len(strays) > 0
}
