package windows

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	win "golang.org/x/sys/windows"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/jobobject"
)

// process is one command with its descendants, in a job within the sandbox's.
type process struct {
	cmd *exec.Cmd

	mu  sync.Mutex
	job *jobobject.Job // nil once it has been waited for
}

func (i *isolation) Spawn(_ context.Context, e sandbox.Command, started *sandbox.Started) error {
	if e.Bridge {
		return errors.New("a process on Windows has no descriptor 3 for a bridge")
	}
	if info, err := os.Stat(e.Dir); err != nil {
		return &sandbox.StartError{Step: sandbox.Chdir, Subject: e.Dir, Errno: syscall.ENOENT}
	} else if !info.IsDir() {
		return &sandbox.StartError{Step: sandbox.Chdir, Subject: e.Dir, Errno: win.ERROR_DIRECTORY}
	}
	program := survey.Lookup([]string{e.Path}, e.SearchPath, e.Dir, plan.Facts{}).Path
	if program == "" {
		return &sandbox.StartError{Step: sandbox.Exec, Subject: e.Path, Errno: syscall.ENOENT}
	}
	if err := jobobject.CheckArguments(program, e.Argv[1:]); err != nil {
		return err
	}
	cmd := &exec.Cmd{
		Path: program, Args: append([]string{program}, e.Argv[1:]...), Env: jobobject.Environment(e.Env, i.layout.Home, i.layout.Temp, os.Getenv), Dir: e.Dir,
		SysProcAttr: &syscall.SysProcAttr{Token: syscall.Token(i.token)},
	}
	portable.Attach(cmd, started.Relay)
	job, err := jobobject.New()
	if err != nil {
		return err
	}
	if err := jobobject.Start(cmd, i.job, job); err != nil {
		job.Close()
		errno, _ := errors.AsType[syscall.Errno](err)
		if _, ofFile := errors.AsType[*fs.PathError](err); ofFile && errno != 0 {
			err = &sandbox.StartError{Step: sandbox.Exec, Subject: e.Path, Errno: errno}
		} else if errno == win.ERROR_NOT_ENOUGH_QUOTA { // the session's job is full
			err = errors.Join(err, syscall.EAGAIN)
		}
		return err
	}
	started.Process = &process{cmd: cmd, job: job}
	return nil
}

// Running is only asked of a language runtime, and there is none here.
func (*process) Running() bool { return false }

// Signal ends the command if that is the signal's usual effect, with the status that it would have had.
// Windows has no way to send one.
func (p *process) Signal(signal syscall.Signal, _ bool) error {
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
func (p *process) Kill() { _ = p.Signal(syscall.SIGKILL, true) }

// Wait waits for the command to end, and then kills what it left. It calls failed before that if the
// command ends with an error.
func (p *process) Wait(_, failed func()) sandbox.Exit {
	exit := sandbox.Exit{Status: syscall.WaitStatus{ExitCode: 128 + uint32(syscall.SIGKILL)}}
	_ = p.cmd.Wait() // the state says it
	if state := p.cmd.ProcessState; state != nil {
		exit.Status = state.Sys().(syscall.WaitStatus)
	}
	if exit.Status.ExitCode != 0 {
		failed()
	}
	for deadline := time.Now().Add(portable.KillGrace); ; time.Sleep(time.Millisecond) {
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
	return exit
}
