package hutch

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sys/mask"
	"github.com/hutch-sandbox/hutch/internal/sys/sig"
	"github.com/hutch-sandbox/hutch/internal/sys/stopwatch"
	"github.com/hutch-sandbox/hutch/policy"
)

// Cmd is a command to run in a sandbox. Like exec.Cmd, it is used once.
type Cmd struct {
	// Args holds the command's name and its arguments. A name without a slash is looked up on the guest's
	// PATH. If the host has the command outside the system's directories, its installation is bound read-only.
	Args []string

	// Env holds NAME=VALUE entries that are laid over the policy's environment. The host's is never
	// inherited. Variables that steer a loader or a runtime, such as LD_PRELOAD, are dropped with a note.
	Env []string

	// SecretEnv is laid over Env, and its values become *** in the output, streamed or kept, and in the Result's error,
	// denials and notes. So do their lines, and their common encodings. A value of fewer than 4 bytes gets a note instead.
	// This guards against accidents: the guest can read the values. For one that it cannot read, see [policy.Secret].
	SecretEnv []string

	// Dir is where the command starts, by its name inside the sandbox. If it is empty, that is the
	// caller's directory if the policy grants it, and otherwise the guest's home.
	Dir string

	// Stdin is copied to the command; nil is /dev/null. Wait does not wait for it. An *os.File is no
	// longer read once Wait has returned, but another reader may be left in a call of Read.
	Stdin io.Reader

	// Stdout and Stderr get the output as it is written. What has no writer is kept in the Result, up to
	// the limit on output, and at most 256 MiB of each. If any of the three streams is a terminal, the guest
	// gets a pty of its own. After a limit or a cancel, a writer that blocks is given up on within a second.
	Stdout, Stderr io.Writer

	// SessionOptions apply to the sandbox that is made for the command. In a Session they must be zero.
	SessionOptions

	runner  *Runner
	session *Session
	id      int  // in its session
	shared  bool // the session is not the command's own
	parent  context.Context
	life    context.Context
	end     context.CancelCauseFunc
	done    chan struct{}
	result  *Result

	env       environment
	mask      *mask.Masker // of SecretEnv
	found     survey.Command
	before    projectState
	wider     *sandbox.Plan // that it runs under, if its session needs more privilege to read its installation
	callerDir string
	dir       string
	began     time.Time
	clock     *stopwatch.Watch // what of the time since then counts
	process   *sandbox.Started
	guest     *guest // set if the command is a language runtime
	runtime   *runtimeSpec
	warm      bool                // the runtime was booted ahead
	quiet     bool                // it leaves the sandbox's denials to the command that owns it
	denied    func(reason string) // is told of the network's denials as they happen, if not nil
	kept      [2]capture
	direct    *direct // set if the command is one of a machine's interactive processes
}

// Command prepares a command that will run in a sandbox of its own. When ctx is done, every process in
// the sandbox is killed.
func (r *Runner) Command(ctx context.Context, name string, args ...string) *Cmd {
	c := &Cmd{Args: append([]string{name}, args...), runner: r}
	var driver launch.Driver
	if driver, ctx = launch.DriverOf(ctx); driver != nil {
		c.guest = &guest{driver: driver}
	}
	var asked *launch.Direct
	if asked, c.parent = launch.DirectOf(ctx); asked != nil {
		c.direct = &direct{Direct: asked}
	}
	return c
}

// Run starts the command and waits for it.
func (c *Cmd) Run() (*Result, error) {
	if err := c.Start(); errors.Is(err, errStarted) {
		return nil, err
	}
	return c.Wait()
}

var errStarted = errors.New("hutch: the command was already started")

// Start starts the command, waiting if the Runner is at its capacity. If it fails, [Cmd.Wait] gives the
// same error with a Result.
func (c *Cmd) Start() error {
	if c.done != nil {
		return errStarted
	}
	c.done, c.shared = make(chan struct{}), c.session != nil
	c.life, c.end = context.WithCancelCause(c.parent)
	c.result = &Result{Denials: []Denial{}, Calls: []Call{}, Sandbox: result.NewReport(policy.Policy{})}
	if err := c.start(); err != nil {
		c.finish(err)
		return err
	}
	go c.supervise()
	return nil
}

// Wait waits until the command has ended, all of its processes are dead, and its output is delivered.
// After Start the Result is never nil. The error is the Result's Error, so a command that merely exits
// with a status other than 0 gives none.
func (c *Cmd) Wait() (*Result, error) {
	if c.done == nil {
		return nil, errors.New("hutch: the command was not started")
	}
	<-c.done
	if c.result.Error != nil {
		return c.result, c.result.Error
	}
	return c.result, nil
}

// Signal sends a signal to a command that has been started. Those that a terminal sends (SIGINT, SIGQUIT,
// SIGTSTP, SIGCONT, SIGWINCH) go to its process group, and others to the command alone. It gives
// os.ErrProcessDone if the command has ended.
func (c *Cmd) Signal(signal os.Signal) error {
	number, ok := signal.(syscall.Signal)
	if !ok || number < 0 || number > 64 || c.done == nil {
		return errors.New("hutch: the command was not started, or there is no such signal")
	}
	group := false
	switch number {
	case syscall.SIGINT, syscall.SIGQUIT, sig.TSTP, sig.CONT, sig.WINCH:
		group = true
	}
	if c.life.Err() != nil || c.process.Signal(number, group) != nil {
		return os.ErrProcessDone
	}
	return nil
}
