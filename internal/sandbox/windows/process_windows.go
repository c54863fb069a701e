package windows

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	win "golang.org/x/sys/windows"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/handover"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/jobobject"
)

// process is one command with its descendants, in a job within the sandbox's.
type process struct {
	cmd *exec.Cmd

	mu  sync.Mutex
	job *jobobject.Job // nil once it has been waited for
}

func (i *isolation) Spawn(_ context.Context, e sandbox.Command, started *sandbox.Started) error {
	if e.Bridge && !i.embedded {
		return errors.New("on Windows only the embedded runtime has a bridge, and only in a sandbox of its own")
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
	cmd := &exec.Cmd{
		Path: program, Args: append([]string{program}, e.Argv[1:]...), Env: jobobject.Environment(e.Env, i.layout.Home, i.layout.Temp, os.Getenv), Dir: e.Dir,
		SysProcAttr: &syscall.SysProcAttr{Token: syscall.Token(i.token)},
	}
	portable.Attach(cmd, started.Relay)
	job, err := jobobject.New()
	if err != nil {
		return err
	}
	if e.Bridge {
		err = i.startRuntime(cmd, job, started)
	} else {
		err = jobobject.Start(cmd, i.job, job)
	}
	if err != nil {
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

// startRuntime starts the embedded runtime, with its bridge and its bounds, as the only process of its job.
func (i *isolation) startRuntime(cmd *exec.Cmd, job *jobobject.Job, started *sandbox.Started) error {
	if err := job.Single(); err != nil {
		return err
	}
	b, err := newBridge()
	if err != nil {
		return err
	}
	defer b.handed()
	cmd.Env = append(cmd.Env, handover.Env(uintptr(b.theirs[0]), uintptr(b.theirs[1]), filepath.Join(i.layout.Files, handover.File))...)
	cmd.SysProcAttr.AdditionalInheritedHandles = b.theirs[:]
	cmd.SysProcAttr.CreationFlags = win.DETACHED_PROCESS // a console of its own would be a second process
	if err := jobobject.Start(cmd, i.job, job); err != nil {
		_ = b.Close()
		return err
	}
	started.Bridge, started.HangUp = b, b.hangUp
	return nil
}

// Running says whether a command that nobody is waiting for yet is still alive.
func (p *process) Running() (alive bool) {
	_ = p.cmd.Process.WithHandle(func(handle uintptr) {
		event, _ := win.WaitForSingleObject(win.Handle(handle), 0)
		alive = event == uint32(win.WAIT_TIMEOUT)
	})
	return alive
}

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
