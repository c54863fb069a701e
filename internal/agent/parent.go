//go:build linux

package agent

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/subreaper"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// parent runs each command under a subreaper, and is to those what init is in a Session. It waits for
// every child of this process, so a process has one parent, and starts nothing else.
type parent struct {
	spawner child.Spawner // forks the subreapers, so that none has a copy of the agent's secret

	mu         sync.Mutex // while it is held, no child is reaped, so no child's pid can be reused
	subreapers map[int]*child.Conn
	inherited  []int // children from before the agent was executed
}

// newParent makes this process a subreaper too, which gets the processes of one that is killed.
func newParent() (*parent, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("become a subreaper: %w", err)
	}
	p := &parent{subreapers: map[int]*child.Conn{}, inherited: procfs.Children(os.Getpid())}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			p.reap()
		}
	}()
	return p, nil
}

func (p *parent) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case pid <= 0:
			return
		case !status.Stopped():
			delete(p.subreapers, pid)
			p.inherited = slices.DeleteFunc(p.inherited, func(known int) bool { return known == pid })
		case p.isOwn(pid): // a command has stopped it
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	}
}

func (p *parent) isOwn(pid int) bool { return p.subreapers[pid] != nil || p.spawner.IsHelper(pid) }

// reapers lists the subreapers.
func (p *parent) reapers() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.subreapers))
}

// family is a command that has been started. Its owner calls wait or linger, which return when every process of it is dead.
type family struct {
	*subreaper.Tree
	parent    *parent
	reaper    *child.Conn
	reaperPID int
	spare     func() bool // keeps the context from killing it
}

// start starts a command, whose processes are killed when ctx is done.
func (p *parent) start(ctx context.Context, command subreaper.Command) (*family, error) {
	reaper, pid, err := p.fork(ctx)
	if err != nil {
		return nil, err
	}
	tree, _, err := subreaper.Start(ctx, reaper, nil)
	if err != nil {
		reaper.Close()
		return nil, err
	}
	f := &family{Tree: tree, parent: p, reaper: reaper, reaperPID: pid, spare: context.AfterFunc(ctx, tree.Kill)}
	if err := tree.Exec(ctx, command); err != nil {
		tree.Kill()
		f.wait()
		return nil, err
	}
	return f, nil
}

// wait kills what the first process leaves.
func (f *family) wait() syscall.WaitStatus { return f.bury(f.Wait(func() {}, func() {})) }

// linger lets that live on: see [subreaper.Tree.Linger].
func (f *family) linger(outlived func(syscall.WaitStatus)) syscall.WaitStatus {
	return f.bury(f.Linger(outlived))
}

// bury lets the subreaper go, or does its work if it was lost.
func (f *family) bury(exit subreaper.Exit) syscall.WaitStatus {
	if exit.Lost {
		f.parent.disown(f.reaperPID, f.reaper)
		f.parent.sweep()
	}
	f.spare()
	f.reaper.Close()
	return exit.Status
}

// killedIfDone counts a start that ctx cut short as a command that was killed.
func killedIfDone(ctx context.Context, err error) (syscall.WaitStatus, error) {
	if ctx.Err() != nil {
		return syscall.WaitStatus(syscall.SIGKILL), nil
	}
	return 0, err
}

func (p *parent) fork(ctx context.Context) (*child.Conn, int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	reaper, pid, err := p.spawner.ForkUnconfined(ctx)
	if err == nil {
		p.subreapers[pid] = reaper
	}
	return reaper, pid, err
}

// disown makes a stray of a subreaper, if it has not been reaped.
func (p *parent) disown(pid int, reaper *child.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.subreapers[pid] == reaper {
		delete(p.subreapers, pid)
	}
}

// sweep kills strays until none is left. One that is stuck in the kernel is given up on, with SIGKILL pending.
func (p *parent) sweep() {
	for deadline := time.Now().Add(time.Minute); p.killStrays() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// killStrays kills the children that have no business here, and the groups that they lead. It says
// whether there were any.
func (p *parent) killStrays() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	strays := slices.DeleteFunc(procfs.Children(os.Getpid()), func(pid int) bool { return p.isOwn(pid) || slices.Contains(p.inherited, pid) })
	for _, pid := range strays {
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	return len(strays) > 0
}
