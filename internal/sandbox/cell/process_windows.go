package cell

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/jobobject"
)

// Process is one command with its descendants, in a job within the Cell's.
type Process struct {
	cell *Cell
	cmd  *exec.Cmd

	mu  sync.Mutex
	job *jobobject.Job // nil once it has been waited for
}

func (c *Cell) start(e jail.Exec, relay *Relay, bridged bool) (*Process, Bridge, error) {
	if bridged {
		return nil, nil, errors.New("a process on Windows has no descriptor 3 for a bridge")
	}
	if info, err := os.Stat(e.Dir); err != nil {
		return nil, nil, &child.Error{Verb: jail.VerbChdir, Subject: e.Dir, Errno: syscall.ENOENT}
	} else if !info.IsDir() {
		return nil, nil, &child.Error{Verb: jail.VerbChdir, Subject: e.Dir, Errno: windows.ERROR_DIRECTORY}
	}
	program := survey.Lookup([]string{e.Path}, e.SearchPath, e.Dir, plan.Facts{}).Path
	if program == "" {
		return nil, nil, &child.Error{Verb: jail.VerbExec, Subject: e.Path, Errno: syscall.ENOENT}
	}
	if err := jobobject.CheckArguments(program, e.Argv[1:]); err != nil {
		return nil, nil, err
	}
	home, temp := c.Dirs()
	cmd := &exec.Cmd{
		Path: program, Args: append([]string{program}, e.Argv[1:]...), Env: jobobject.Environment(e.Env, home, temp, os.Getenv), Dir: e.Dir,
		Stdout: relay.guest[1], Stderr: relay.guest[2], SysProcAttr: &syscall.SysProcAttr{Token: syscall.Token(c.token)},
	}
	if relay.guest[0] != nil {
		cmd.Stdin = relay.guest[0]
	}
	job, err := jobobject.New()
	if err != nil {
		return nil, nil, err
	}
	if err := jobobject.Start(cmd, c.job, job); err != nil {
		job.Close()
		errno, _ := errors.AsType[syscall.Errno](err)
		if _, ofFile := errors.AsType[*fs.PathError](err); ofFile && errno != 0 {
			err = &child.Error{Verb: jail.VerbExec, Subject: e.Path, Errno: errno}
		} else if errno == windows.ERROR_NOT_ENOUGH_QUOTA { // the session's job is full
			err = errors.Join(err, syscall.EAGAIN)
		}
		return nil, nil, err
	}
	return &Process{cell: c, cmd: cmd, job: job}, nil, nil
}

// Running is only asked of a language runtime, and there is none here.
func (*Process) Running() bool { return false }

// Signal ends the command if that is the signal's usual effect, with the status that it would have had.
// Windows has no way to send one.
func (p *Process) Signal(signal syscall.Signal, _ bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.job == nil {
		return os.ErrProcessDone
	}
	switch signal {
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL, syscall.SIGTERM:
		p.job.Kill(128 + uint32(signal))
	}
	return nil
}

// Kill ends the command and all of its descendants. It does not wait.
func (p *Process) Kill() { _ = p.Signal(syscall.SIGKILL, true) }

// Wait waits for the command to end, and then kills what it left. It calls failed before that if the
// command ends with an error.
func (p *Process) Wait(_, failed func()) jail.Exit {
	exit := jail.Exit{Status: syscall.WaitStatus{ExitCode: 128 + uint32(syscall.SIGKILL)}}
	_ = p.cmd.Wait() // the state says it
	if state := p.cmd.ProcessState; state != nil {
		exit.Status = state.Sys().(syscall.WaitStatus)
	}
	if exit.Status.ExitCode != 0 {
		failed()
	}
	for deadline := time.Now().Add(killGrace); ; time.Sleep(time.Millisecond) {
		p.Kill()
		used, err := p.job.Usage()
		exit.CPU, exit.MaxRSS, exit.Verified = used.CPU, used.PeakMemory, err == nil && used.Active == 0
		if exit.Verified || time.Now().After(deadline) {
			break
		}
	}
	p.mu.Lock()
	p.job.Close()
	p.job = nil
	p.mu.Unlock()
	p.cell.mu.Lock()
	defer p.cell.mu.Unlock()
	delete(p.cell.running, p)
	return exit
}
