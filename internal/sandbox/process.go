package sandbox

import (
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/stdio"
)

// Command is what to start.
type Command struct {
	ID        int             // tells it from the other commands of a session
	Withdrawn <-chan struct{} // once this is closed, the command is not executed

	Path          string // searched for in SearchPath, inside the sandbox, if it has no slash
	SearchPath    string
	Self          bool // the host's own binary is executed instead of Path
	SingleProcess bool // it may start no other process or program
	Argv, Env     []string
	Dir           string
	Wider         *Plan // that it runs under, after an [Extension] that is weaker

	Streams  stdio.Shape
	Terminal stdio.Streams // the caller's, if any of them is a terminal
	Bridge   bool          // it gets a socket as descriptor 3
	Files    []int         // descriptors that it gets after that one, from a back end on Linux

	// These are for a sandbox that is [Viewable].
	Direct *launch.Direct // takes the place of Streams and Terminal. The back end sets its PID and Master
	// Outlived, if not nil, lets what the command leaves live on, and [Process.Wait] waits for all of it. If the command
	// does leave something, Outlived is called at its end.
	Outlived func(syscall.WaitStatus)
}

// A Process is one command with all of its descendants.
type Process interface {
	// Running says whether a command that nobody is waiting for yet has neither ended nor stopped.
	Running() bool
	// Signal sends a signal to the command, or to its process group.
	Signal(signal syscall.Signal, group bool) error
	// Kill ends the command and its descendants. It does not wait, but Wait then returns soon.
	Kill()
	// Wait waits for the command to end, and then kills what it left. It calls stopped whenever the command is
	// stopped, and failed before it kills what a command that ended with an error has left.
	Wait(stopped, failed func()) Exit
}

// Started is a process with the host's ends of its descriptors. Its owner waits for it, and closes those.
type Started struct {
	Process
	Relay  *stdio.Relay
	Bridge io.ReadWriteCloser // if one was asked for
	// HangUp brings the reader of Bridge to its end once the guest is dead, whoever holds the other end by then.
	HangUp func()
}

// Discard ends a process that nobody will supervise.
func (s *Started) Discard() {
	s.Kill()
	s.Wait(func() {}, func() {})
	if s.Relay != nil {
		s.Relay.Close()
	}
	if s.Bridge != nil {
		_ = s.Bridge.Close()
	}
}

// Exit is how a command ended.
type Exit struct {
	Status   syscall.WaitStatus
	Swept    bool          // its subreaper was killed or stopped, so every command of the session was killed
	Verified bool          // every process of the command was seen to be gone
	CPU      time.Duration // of the processes that were reaped
	MaxRSS   int64         // bytes held by the largest of them
	Refusals plan.Refusals
}

// ErrGone says that the sandbox has died.
var ErrGone = errors.New("the sandbox's process is gone")

// ErrWithdrawn says that a command was not executed, because of [Command.Withdrawn].
var ErrWithdrawn = errors.New("the command was withdrawn")

// StartError is a failure to start that is the command's fault, and not the sandbox's.
type StartError struct {
	Step    Step
	Subject string
	Errno   syscall.Errno
}

// A Step is a part of starting a command.
type Step string

// The steps.
const (
	Chdir Step = "change directory to"
	Exec  Step = "execute"
)

func (e *StartError) Error() string { return fmt.Sprintf("%s %s: %v", e.Step, e.Subject, e.Errno) }

func (e *StartError) Unwrap() error { return e.Errno }
