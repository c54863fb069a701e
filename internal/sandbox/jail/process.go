//go:build linux

package jail

import (
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Process is one command with all of its descendants. A reaper is their ancestor: init in a sandbox for
// one command, and otherwise a shepherd, which is a subreaper of the command's own.
type Process struct {
	// Terminal holds the master and the slave of the command's pty, if one was asked for. The caller
	// closes them.
	Terminal [2]int

	jail       *Jail
	reaper     *child.Conn
	child      *child.Conn // until it has become the command
	pid        int         // as the reaper sees it
	shepherd   bool
	reaperPID  int // the shepherd's, as init sees it
	generation int
	killing    sync.Once

	// These are for a sandbox without namespaces.
	broker *broker.Broker
	pins   []int // see [ruleset]
}

// killGrace is how long a reaper has to kill its tree before stronger means are used.
const killGrace = 2 * time.Second

// Fork makes a process that waits for [Process.Exec]. After a success the caller must call [Process.Wait].
func (j *Jail) Fork(terminal bool) (*Process, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	p := &Process{jail: j, reaper: j.init.Conn, child: j.parked, pid: j.parkedPID, generation: j.generation, Terminal: [2]int{-1, -1}}
	j.parked = nil
	if p.child != nil {
		if !terminal {
			return p, nil
		}
		p.child.Close() // it was forked before the terminal existed
		if _, err := j.init.Next(); err != nil {
			return nil, err
		}
	}
	j.shepherds++
	j.shepherded.Store(true)
	p.shepherd, p.reaper, p.child = true, nil, nil
	err := j.limitTasks()
	if err == nil {
		err = p.startShepherd(terminal)
	}
	if err != nil {
		p.release()
		return nil, err
	}
	return p, nil
}

func (p *Process) startShepherd(terminal bool) (err error) {
	var reply child.Reply
	if p.reaper, reply, err = fork(p.jail.init.Conn, new(child.Program), false); err != nil {
		return err
	}
	p.reaperPID = int(reply.Value)
	program := new(child.Program)
	program.Step("start a shepherd", "")
	program.Call(unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1)
	program.Call(unix.SYS_SETSID)
	if terminal {
		const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
		program.Step("open a terminal", "")
		master := program.Call(unix.SYS_OPENAT, unix.AT_FDCWD, "/dev/ptmx", flags)
		program.Call(unix.SYS_IOCTL, master, unix.TIOCSPTLCK, program.Words(0))
		slave := program.Call(unix.SYS_IOCTL, master, unix.TIOCGPTPEER, flags)
		program.Call(unix.SYS_IOCTL, slave, unix.TIOCSCTTY, 0)
		program.Give(master)
		program.Give(slave)
	}
	p.reaper.SetDeadline(time.Now().Add(buildTimeout)) // another command of the session may have stopped it
	p.child, reply, err = fork(p.reaper, program, true)
	p.reaper.SetDeadline(time.Time{})
	p.pid = int(reply.Value)
	copy(p.Terminal[:], reply.Files)
	return err
}

// fork runs program in parent, and then starts a puppet from it.
func fork(parent *child.Conn, program *child.Program, watch bool) (*child.Conn, child.Reply, error) {
	conn, theirs, err := forkStep(program, watch)
	if err != nil {
		return nil, child.Reply{}, err
	}
	err = parent.Send(program)
	fds.CloseAll(theirs)
	var reply child.Reply
	if err == nil {
		reply, err = parent.Await(program)
	}
	if err != nil {
		conn.Close()
		return nil, reply, err
	}
	return conn, reply, nil
}

// Running says whether a command that nobody is waiting for yet has neither ended nor stopped.
func (p *Process) Running() bool { return p.reaper.Quiet() }

// Signal sends a signal to the command, or to its process group.
func (p *Process) Signal(signal syscall.Signal, group bool) error {
	target := p.pid
	if group {
		target = -target
	}
	program := new(child.Program)
	program.Call(unix.SYS_KILL, target, int(signal))
	program.Tolerate(unix.ESRCH)
	return p.reaper.Send(program)
}

// Kill ends the command and all of its descendants. It does not wait.
func (p *Process) Kill() {
	p.killing.Do(func() {
		p.reaper.SetDeadline(time.Now().Add(killGrace))
		_ = p.reaper.Send(sweep()) // Wait sees a reaper that is gone or stuck
	})
}

func sweep() *child.Program {
	program := new(child.Program)
	program.Call(forked.OpSweep)
	return program
}

// Wait waits for the command to end, and then kills what it left. It calls stopped whenever the command
// is stopped, and failed if it ends with an error and leaves processes, before they are killed.
func (p *Process) Wait(stopped, failed func()) Exit {
	exit := Exit{Status: syscall.WaitStatus(syscall.SIGKILL)}
	for !exit.Verified {
		reply, err := p.reaper.Next()
		if err != nil || reply.Event == forked.Failed {
			exit.Verified, exit.Swept = p.lost(), p.shepherd
			break
		}
		exit.Verified, exit.CPU, exit.MaxRSS = reply.Alone != 0, time.Duration(reply.CPU)*time.Microsecond, reply.MaxRSS<<10
		switch reply.Event {
		case forked.Stopped:
			stopped()
		case forked.Exited:
			exit.Status = syscall.WaitStatus(reply.Value)
			if !exit.Verified {
				if exit.Status != 0 {
					failed()
				}
				p.Kill()
			}
		}
	}
	if !p.shepherd && p.jail.shape.Namespaces && child.Direct() {
		p.jail.init.Kill() // the CLI waits for the teardown, which can begin while the result is put together
	}
	p.jail.mu.Lock()
	defer p.jail.mu.Unlock()
	p.release()
	return exit
}

// lost deals with a reaper that was killed or stopped. A guest can do that to a shepherd, whose orphans
// then cannot be told from other commands' processes, so all of them die.
func (p *Process) lost() (verified bool) {
	j := p.jail
	if !p.shepherd {
		return j.kill()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if p.generation != j.generation {
		return true
	}
	j.init.SetDeadline(time.Now().Add(killGrace))
	defer j.init.SetDeadline(time.Time{})
	if _, err := j.init.Run(sweep()); err != nil {
		return j.kill()
	}
	j.generation++
	return true
}

// release lets the shepherd go. The caller holds the jail's lock.
func (p *Process) release() {
	if p.child != nil {
		p.child.Close()
	}
	if p.broker != nil {
		p.broker.Close()
	}
	fds.CloseAll(p.pins...)
	p.pins = nil
	if !p.shepherd {
		return
	}
	j := p.jail
	if p.reaper != nil {
		if p.reaper.Quiet() { // it counts as a process until it has been reaped
			program := new(child.Program)
			program.Call(unix.SYS_WAITID, unix.P_PID, p.reaperPID, program.Bytes(make([]byte, 128)), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT)
			program.Call(unix.SYS_KILL, p.reaperPID, int(unix.SIGKILL)) // reached only if that pid is still init's child
			program.Call(unix.SYS_WAIT4, p.reaperPID)
			j.init.SetDeadline(time.Now().Add(buildTimeout))
			_, _ = j.init.Run(program)
			j.init.SetDeadline(time.Time{})
		}
		p.reaper.Close()
	}
	j.shepherds--
	if j.meter.open() {
		_ = j.limitTasks() // at worst the session may have one process more
	}
}
