//go:build unix

package darwin

import (
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/internal/sys/watchdog"
)

// process is one command with its descendants.
type process struct {
	owner    *supervisor
	cmd      *exec.Cmd
	watchdog *watchdog.Watchdog
	single   bool          // it cannot fork
	cpu      time.Duration // guarded by its owner's lock
	done     atomic.Bool   // its number may be another's by now

	mu   sync.Mutex
	tree tree
}

func (p *process) members() ([]proc, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	table, err := p.owner.list(p.tree.since)
	if err != nil {
		return nil, err
	}
	return p.tree.update(table), nil
}

// Running says whether a command that nobody is waiting for yet is still alive.
func (p *process) Running() bool {
	members, _ := p.members()
	return slices.ContainsFunc(members, func(m proc) bool { return m.pid == p.cmd.Process.Pid && !m.zombie })
}

// Signal sends a signal to the command, or to its process group.
func (p *process) Signal(signal syscall.Signal, group bool) error {
	if group && !p.done.Load() {
		return syscall.Kill(-p.cmd.Process.Pid, signal)
	}
	return p.cmd.Process.Signal(signal)
}

// Kill ends the command and all of its descendants that can be found. It does not wait.
func (p *process) Kill() {
	if !p.done.Load() {
		p.killAll()
	}
}

// killAll says whether any process was still alive.
func (p *process) killAll() (alive bool) {
	members, _ := p.members() // first, while children can still be told by their parents
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	for _, member := range members {
		if !member.zombie {
			_ = syscall.Kill(member.pid, syscall.SIGKILL)
			alive = true
		}
	}
	return alive
}

// Wait waits for the command to end, and then kills what it left. It calls failed before that if the
// command ends with an error. Only the end of a command that cannot fork is verified.
func (p *process) Wait(_, failed func()) sandbox.Exit {
	exit := sandbox.Exit{Status: syscall.WaitStatus(syscall.SIGKILL)}
	_ = p.cmd.Wait() // the state says it
	if state := p.cmd.ProcessState; state != nil {
		exit.Status, exit.CPU, exit.Verified = state.Sys().(syscall.WaitStatus), state.UserTime()+state.SystemTime(), p.single
		exit.MaxRSS = int64(state.SysUsage().(*syscall.Rusage).Maxrss)
		if runtime.GOOS != "darwin" {
			exit.MaxRSS <<= 10
		}
	}
	if exit.Status != 0 {
		failed()
	}
	for deadline := time.Now().Add(portable.KillGrace); p.killAll() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	p.done.Store(true)
	if p.watchdog != nil {
		p.watchdog.Dismiss()
	}
	s := p.owner
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, p)
	exit.CPU = max(exit.CPU, p.cpu)
	s.spent += exit.CPU
	return exit
}
