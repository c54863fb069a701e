package hutch

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/internal/sys/stopwatch"
	"github.com/hutch-sandbox/hutch/policy"
)

// start gets the command running. After an error nothing of it is left but its session.
func (c *Cmd) start() *Error {
	switch {
	case len(c.Args) == 0 || c.Args[0] == "":
		return failure(SpawnFailed, "the command has no name")
	case slices.ContainsFunc(append([]string{c.Dir}, c.Args...), func(s string) bool { return strings.ContainsRune(s, 0) }):
		return failure(SpawnFailed, "an argument or the directory holds a NUL byte")
	case c.life.Err() != nil:
		return notStarted(canceled(c.life))
	}
	unmasked, failed := c.prepareMask()
	if failed != nil {
		return failed
	}
	streams := c.streams()
	if err := c.enter(streams.Shape()); err != nil {
		return err
	}
	c.note(unmasked...)
	s := c.session
	if err := s.join(c); err != nil {
		return err
	}
	s.network.enrol(c)
	c.watchProject()
	if err := c.spawn(streams); err != nil {
		defer s.leave(c)
		s.network.filter.CloseAccount(c.id)
		return c.explain(err)
	}
	limit := s.policy.Limits.Output
	if limit == policy.Unlimited {
		limit = math.MaxInt64
	}
	c.process.Relay.Mask(c.mask, c.life.Done())
	c.process.Relay.Start(streams, int64(limit), func() { c.overflow(limit) })
	return nil
}

// enter gives the command a sandbox that has its installation.
func (c *Cmd) enter(streams stdio.Shape) *Error {
	c.callerDir, _ = syscall.Getwd() // the real name; empty if it has been removed
	var notes []advice.Remark
	locate := func(req *request) (err error) {
		if c.env, notes, err = newEnvironment(req.policy.Env, slices.Concat(c.Env, c.SecretEnv), &req.facts); err == nil && c.guest != nil {
			err = c.describeRuntime(req, streams)
		}
		if err == nil && c.direct != nil { // its caller could export what was dropped, and only the sandbox sees it
			c.env.set(c.Env...)
		}
		settled := req.facts.Image.ID != "" || req.facts.Interactive // the sandbox has all that it will get
		if err == nil && !settled && (c.runtime == nil || !c.runtime.self) {
			switch {
			case c.guest != nil && c.guest.program.Untrusted:
				c.found.Path = c.Args[0]
			case c.shared && c.session.machine != nil:
				c.found = survey.Toolchains(c.Args, hostPath(), req.facts)
			default:
				c.found = survey.Lookup(c.Args, c.env["PATH"], c.absolute(c.Dir), req.facts)
			}
			req.facts.Installs, req.facts.Links = c.found.Installs, c.found.Links
		}
		if err == nil && !c.shared && c.needsPackaged(req) {
			c.runner.addPackaged(req)
		}
		return err
	}
	var failed *Error
	if !c.shared {
		if c.guest != nil {
			c.sealed, _ = c.guest.driver.(launch.Sealed)
		}
		var s *Session
		s, failed = c.runner.open(c.parent, c.SessionOptions, locate)
		c.result.Sandbox = s.report
		if failed == nil {
			c.session = s
		}
	} else {
		c.result.Sandbox = c.session.Report()
		failed = c.extend(locate)
	}
	result.AddNotes(&c.result.Sandbox, notes...)
	return failed
}

// extend binds the command's installation into a session that is already open.
func (c *Cmd) extend(locate func(*request) error) *Error {
	s := c.session
	switch {
	case c.Narrow != nil || c.Secrets != nil || c.Ask != nil || c.Observe != nil || c.KillOffenderOnly,
		c.Draft != "" || c.DraftSize != 0 || c.Image != "" || c.AsRoot:
		return failure(SpawnFailed, "a command cannot have options of its own in a Session; give them to OpenWith")
	case s.life.Err() != nil:
		return canceled(s.life)
	}
	req := s.request
	if err := locate(&req); err != nil {
		return failure(SpawnFailed, "%w", err)
	}
	if len(c.found.Installs)+len(c.found.Links) == 0 {
		return nil
	}
	var extension sandbox.Extension
	wider, err := c.runner.backends.Plan(req.policy, req.facts)
	if err == nil {
		extension, err = s.box.Extend(s.life, wider)
	}
	switch {
	case s.life.Err() != nil:
		return canceled(s.life)
	case errors.As(err, new(*advice.Refusal)):
		return failure(SandboxUnavailable, "%w", err)
	case err != nil:
		return failure(SpawnFailed, "cannot bind the installation of %s: %w", c.Args[0], err)
	}
	if extension.Weaker {
		c.wider = wider
		enforce(&c.result.Sandbox, wider)
	}
	notes := wider.Notes
	if extension.Partial {
		notes = []advice.Remark{{Layer: plan.Filesystem, Text: "not all of the installation of " + c.Args[0] + " could be bound into an open session; grant it for reading"}}
	}
	result.AddNotes(&c.result.Sandbox, notes...)
	return nil
}

func (c *Cmd) absolute(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(cmp.Or(c.callerDir, "/"), name)
}

// spawn forks and executes the command.
func (c *Cmd) spawn(streams stdio.Streams) (err error) {
	command := c.describe()
	c.began, c.clock = time.Now(), stopwatch.Start()
	if c.guest != nil {
		return c.spawnRuntime()
	}
	if c.direct != nil {
		return c.spawnDirect(command)
	}
	command.Streams, command.Terminal = streams.Shape(), streams
	c.process, err = c.session.box.Start(c.session.life, command)
	return err
}

// describe settles the command's directory, environment and path.
func (c *Cmd) describe() sandbox.Command {
	s := c.session
	layout := s.box.Layout()
	switch kind := s.plan.At(c.callerDir).Kind; {
	case c.Dir != "":
		c.dir = c.absolute(c.Dir)
	case kind == plan.Read || kind == plan.Write || kind == plan.Guard:
		c.dir = c.callerDir
	case s.plan.HasImageDir() && !s.plan.Interactive:
		c.dir = s.plan.Image.Dir
	default:
		c.dir = layout.Home
	}
	c.env.fill("HOME="+layout.Home, "PWD="+c.dir)
	if layout.Temp != "/tmp" {
		c.env.fill("TMPDIR=" + layout.Temp)
	}
	c.env.fill(s.plan.Env...)
	c.env.fill(layout.Env...)
	c.env.fill(c.found.Env...)
	c.env.accommodate(c.Args, s.policy.Limits.Memory, &s.plan.Shape)
	if s.plan.Interactive {
		c.logIn(layout)
	}
	c.env.set(c.networkEnv()...)
	command := sandbox.Command{
		ID: c.id, Withdrawn: c.life.Done(),
		Path: c.Args[0], SearchPath: c.env["PATH"], Argv: c.Args, Env: c.env.list(), Dir: c.dir, Wider: c.wider,
	}
	if c.found.Path != "" && filepath.Base(command.Path) != command.Path && c.Dir == "" && c.dir != c.callerDir {
		// A program finds its installation from its own name, which must make sense where it starts.
		command.Path, command.Argv = c.found.Path, append([]string{c.found.Path}, c.Args[1:]...)
	}
	return command
}

// explain turns a failure to start into its cause and cure.
func (c *Cmd) explain(err error) *Error {
	name := c.Args[0]
	var step *sandbox.StartError
	switch {
	case c.session.life.Err() != nil:
		return canceled(c.session.life)
	case errors.Is(err, sandbox.ErrWithdrawn):
		return notStarted(canceled(c.life))
	case errors.Is(err, syscall.EAGAIN) && c.shared:
		return overLimit(ProcessLimit, advice.Processes, "was not started: the session already has %d processes and threads", c.session.policy.Limits.Processes)
	case errors.Is(err, sandbox.ErrGone):
		c.session.check()
		if c.life.Err() != nil {
			return notStarted(canceled(c.life))
		}
		return failure(SandboxUnavailable, "the sandbox has died: it ran out of memory, or was killed from outside")
	case !errors.As(err, &step):
		return failure(SandboxUnavailable, "cannot start %s: %w", name, err)
	case step.Step == sandbox.Chdir:
		return result.NewError(SpawnFailed, advice.Remarkf(plan.Filesystem, "cannot start in %s: %w", c.dir, step.Errno).
			With(advice.Cure{Text: "if it is the host's, grant it with {}", Setting: advice.Grant}))
	case c.session.plan.InImage():
		return c.explainInImage(step.Errno)
	}
	var e *Error
	unseen := step.Errno == syscall.EACCES && c.session.plan.Outside != plan.Absent && (c.found.Path != "" || !strings.Contains(name, "/")) // as Landlock says it
	info, statErr := os.Stat(c.absolute(name))
	switch {
	case step.Errno != syscall.ENOENT && !unseen:
		e = failure(SpawnFailed, "%s: %w", name, step.Errno)
	case c.found.Path != "" && survey.AsDrafted(c.session.facts.Draft, c.found.Path) != "":
		missing := advice.Remarkf(plan.Filesystem, "%s: %w: %s is hidden, or its interpreter is missing or outside the sandbox", name, step.Errno, c.found.Path).
			About(advice.NoInterpreter).With(advice.Cure{Text: "grant that with {}", Setting: advice.Read})
		return result.WithExitCode(result.NewError(SpawnFailed, missing), result.ExitNotFound)
	case statErr == nil && c.session.machine == nil && strings.Contains(name, "/") && (info.IsDir() || info.Mode()&0o111 == 0):
		e = failure(SpawnFailed, "%s: %w: it is not an executable file", name, syscall.EACCES)
	default:
		missing := advice.Remark{Text: name + ": command not found", Cause: step.Errno}
		return result.WithExitCode(result.NewError(SpawnFailed, missing), result.ExitNotFound)
	}
	return result.WithExitCode(e, result.ExitNotExecutable)
}
