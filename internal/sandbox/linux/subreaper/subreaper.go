//go:build linux

// Package subreaper runs a command beneath a forked child that adopts its orphans, so that no descendant
// gets away. That child, the reaper, is either a subreaper of the command's own or a sandbox's init.
//
// A command may be able to kill or stop its reaper. [Tree.Wait] then reports the tree as lost, and
// whoever adopts the reaper's orphans must kill them.
package subreaper

import (
	"context"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const (
	// patience bounds a program, which a dead file system or another command's SIGSTOP can hold up.
	patience = time.Minute
	// killGrace is how long a reaper has to kill its descendants before it counts as lost. In a full cgroup it
	// may get no memory until the kernel takes that of a stuck OOM victim, which is after two seconds.
	killGrace = 3 * time.Second
)

// Tree is one command with all of its descendants. Until [Tree.Exec], the command is a forked child.
type Tree struct {
	PID int // the command's, as the reaper sees it

	reaper, command *child.Conn
	killing         sync.Once
}

// Exit is how a command ended.
type Exit struct {
	Status syscall.WaitStatus // SIGKILL, if the reaper was lost before it could tell
	Lost   bool               // the reaper died or did not answer, so descendants may be alive
	CPU    time.Duration      // of the processes that were reaped
	MaxRSS int64              // bytes held by the largest of them
}

// Start makes a new forked child a subreaper that leads a session, and forks the command from it. If
// setup is not nil, it adds calls for the subreaper to make in between; given holds the descriptors that
// those give. The caller closes reaper, and after a success calls [Tree.Wait] first.
func Start(ctx context.Context, reaper *child.Conn, setup func(*child.Program)) (tree *Tree, given []int, err error) {
	program := new(child.Program)
	program.Step("become a subreaper", "")
	program.Call(unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1)
	program.Call(unix.SYS_SETSID)
	if setup != nil {
		setup(program)
	}
	command, reply, err := fork(ctx, reaper, program, true)
	if err != nil {
		return nil, nil, err
	}
	return Adopt(reaper, command, int(reply.Value)), reply.Files, nil
}

// Adopt gives the Tree of a command that reaper has already forked and watches: see [ForkStep].
func Adopt(reaper, command *child.Conn, pid int) *Tree {
	return &Tree{PID: pid, reaper: reaper, command: command}
}

// Fork has parent start a forked child that it does not watch, such as one for [Start].
func Fork(ctx context.Context, parent *child.Conn) (conn *child.Conn, pid int, err error) {
	conn, reply, err := fork(ctx, parent, new(child.Program), false)
	return conn, int(reply.Value), err
}

// fork runs program in parent, and then starts a forked child from it.
func fork(ctx context.Context, parent *child.Conn, program *child.Program, watch bool) (*child.Conn, child.Reply, error) {
	conn, theirs, err := ForkStep(program, watch)
	if err != nil {
		return nil, child.Reply{}, err
	}
	defer fds.CloseAll(theirs)
	defer parent.Within(ctx, patience)()
	reply, err := parent.Run(program)
	if err != nil {
		conn.Close()
		return nil, reply, err
	}
	return conn, reply, nil
}

// ForkStep adds the start of a forked child to program, with its pid as the result. A watched child's end
// is reported. The caller closes theirs after sending program.
func ForkStep(program *child.Program, watch bool) (conn *child.Conn, theirs int, err error) {
	watched := 0
	if watch {
		watched = 1
	}
	return forkStep(program, watched, 0)
}

// forkStep takes the last two arguments of [forked.OpFork].
func forkStep(program *child.Program, watched, aside int) (conn *child.Conn, theirs int, err error) {
	if conn, theirs, err = child.Pair(); err != nil {
		return nil, -1, err
	}
	program.Step("fork", "")
	program.Call(forked.OpFork, program.File(theirs), watched, aside)
	return conn, theirs, nil
}

// Running says whether a command that nobody is waiting for yet has neither ended nor stopped.
func (t *Tree) Running() bool { return t.reaper.Quiet() }

// Signal sends a signal to the command, or to the process group that it leads.
func (t *Tree) Signal(signal syscall.Signal, group bool) error {
	target := t.PID
	if group {
		target = -target
	}
	program := new(child.Program)
	program.Call(unix.SYS_KILL, target, int(signal))
	program.Tolerate(unix.ESRCH, unix.EPERM) // Wait would take a failure for the reaper's end
	return t.reaper.Send(program)
}

// Sibling has the reaper start a forked child beside the command, even during [Tree.Wait]. It does not wait:
// if the fork fails, the child is gone. [Tree.Linger] does not count it among what the command has left.
func (t *Tree) Sibling() (*child.Conn, error) {
	program := new(child.Program)
	conn, theirs, err := forkStep(program, 0, 1)
	if err != nil {
		return nil, err
	}
	defer fds.CloseAll(theirs)
	program.Tolerate(unix.EAGAIN, unix.ENOMEM) // Wait would take a failure for the reaper's end
	if err := t.reaper.Send(program); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Kill ends the command and all of its descendants. It does not wait, but gives [Tree.Wait] a deadline.
func (t *Tree) Kill() {
	t.killing.Do(func() {
		t.reaper.SetDeadline(time.Now().Add(killGrace))
		_ = t.reaper.Send(sweep()) // Wait sees a reaper that is gone or stuck
	})
}

// Sweep has a reaper that no Tree is using kill all of its descendants, and waits until they are gone.
func Sweep(reaper *child.Conn) error {
	defer reaper.Within(context.Background(), killGrace)()
	_, err := reaper.Run(sweep())
	return err
}

func sweep() *child.Program {
	program := new(child.Program)
	program.Call(forked.OpSweep)
	return program
}

// Wait waits for the command to end, and then kills what it left. It calls stopped whenever the command
// is stopped, and failed if it ends with an error and leaves processes, before they are killed.
func (t *Tree) Wait(stopped, failed func()) Exit {
	return t.wait(func(syscall.Signal) { stopped() }, func(status syscall.WaitStatus) {
		if status != 0 {
			failed()
		}
		t.Kill()
	})
}

// Linger is [Tree.Wait] for a command whose descendants may outlive it. It returns when the last has ended, and calls
// outlived at the command's own end if there are others by then. Nobody would continue the command after a Ctrl-Z, so
// that is undone, as the kernel ignores it for the leader of a session.
func (t *Tree) Linger(outlived func(syscall.WaitStatus)) Exit {
	stopped := func(signal syscall.Signal) {
		if signal == unix.SIGTSTP {
			_ = t.Signal(unix.SIGCONT, true)
		}
	}
	return t.wait(stopped, func(status syscall.WaitStatus) {
		program := new(child.Program)
		program.Call(forked.OpLinger)
		_ = t.reaper.Send(program) // wait sees a reaper that is gone
		outlived(status)
	})
}

func (t *Tree) wait(stopped func(syscall.Signal), outlived func(syscall.WaitStatus)) Exit {
	defer t.command.Close()
	exit := Exit{Status: syscall.WaitStatus(syscall.SIGKILL)}
	for alone := false; !alone; {
		reply, err := t.reaper.Next()
		if err != nil || reply.Event == forked.Failed {
			exit.Lost = true
			break
		}
		alone = reply.Alone != 0
		exit.CPU, exit.MaxRSS = time.Duration(reply.CPU)*time.Microsecond, reply.MaxRSS<<10
		switch reply.Event {
		case forked.Stopped:
			stopped(syscall.WaitStatus(reply.Value).StopSignal())
		case forked.Deserted:
			t.Kill() // the siblings
		case forked.Exited:
			exit.Status = syscall.WaitStatus(reply.Value)
			if !alone {
				outlived(exit.Status)
			}
		}
	}
	return exit
}
