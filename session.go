package hutch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/policy"
)

// Session is one sandbox for many commands, which may run at once. They share home, /tmp and the
// loopback, and can see and signal each other.
//
// They share the limits on memory, CPU time, processes and scratch space too: passing one ends every
// command that is running, unless [SessionOptions.KillOffenderOnly] is set. Once the CPU time is spent, no
// further command starts. The limits on wall time and output apply to each command.
type Session struct {
	runner *Runner
	request
	box      *box
	plan     *sandbox.Plan
	report   Report
	network  network
	ruleless egress.Config   // the filter's, if the sandbox has no network
	machine  *launch.Machine // nil for an ordinary session
	shared   bool            // it is a caller's, and not one command's
	image    imageInUse
	draft    draftInUse

	toolchainEnv []string // what those of an interactive machine need

	life     context.Context
	end      context.CancelCauseFunc
	commands sync.WaitGroup
	closed   chan struct{} // when every command has ended and the sandbox is given up
	removed  chan struct{}

	mu      sync.Mutex
	running map[int]*Cmd // by id
	joined  int          // commands so far
	watch   *time.Timer
}

// SessionOptions are the choices of one session.
type SessionOptions struct {
	// Narrow, if not nil, asks for less than the Runner's policy allows. See [policy.Policy.Narrow].
	// Whatever it asks beyond that is clamped, with a note in the report.
	Narrow *policy.Policy

	// Secrets holds the values of the policy's secrets, by name. The guest gets placeholders.
	Secrets map[string]string

	// Ask is called for a connection that the Runner's policy allows and Narrow does not. The connection
	// waits, so Ask may wait for a person, but it must return once ctx is done. A yes holds for that host
	// and port until the sandbox ends.
	Ask func(ctx context.Context, question NetworkDecision) bool

	// Observe is told of each decision on the network, from any goroutine. It must not block.
	Observe func(NetworkDecision)

	// KillOffenderOnly has a Session that passes its limit on memory or processes end only the command
	// that asked for more than was left. Where that cannot be told, every command still ends. It has no
	// effect on a command with a sandbox of its own.
	KillOffenderOnly bool

	// Draft names a draft that takes every write beneath the writable grants, in place of the host's files. The
	// same name continues it. One sandbox at a time can use it. Package draft reviews, applies and discards it.
	Draft string

	// DraftSize caps what the draft takes on disk. The default is 8GiB.
	DraftSize policy.Size

	// Image names an image whose files and variables the guest has, in place of the host's system. It is pulled if the
	// store lacks it, so the name must not be a stranger's choice. What the guest writes in it goes with the sandbox, or
	// stays in the Draft.
	Image string

	// AsRoot makes the guest seem to be root in its Image, so that it can install packages. It gains no power on the host.
	AsRoot bool

	shared  bool
	sealed  launch.Sealed
	machine *launch.Machine
}

// Open starts a session, waiting if the Runner is at its capacity. The session lasts until it is closed
// or ctx is done. An error is an [*Error].
func (r *Runner) Open(ctx context.Context) (*Session, error) {
	return r.OpenWith(ctx, SessionOptions{})
}

// OpenWith is [Runner.Open] with options.
func (r *Runner) OpenWith(ctx context.Context, options SessionOptions) (*Session, error) {
	options.shared = true
	options.machine, ctx = launch.MachineOf(ctx)
	s, err := r.open(ctx, options, func(req *request) error {
		req.facts.Session, req.facts.NoProject = true, options.machine != nil
		r.addPackaged(req)
		if options.machine != nil {
			return survey.Place(&req.facts, options.machine.Places)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if options.machine != nil {
		if err := s.show(); err != nil {
			_ = s.Close()
			return nil, failure(SandboxUnavailable, "%w", err)
		}
	}
	return s, nil
}

// show gives a machine its view of the sandbox, and its controls.
func (s *Session) show() (err error) {
	viewable, ok := s.box.Sandbox.(sandbox.Viewable)
	meter, metered := s.box.Sandbox.(launch.Meter)
	if !ok || !metered {
		return errors.ErrUnsupported
	}
	s.machine.Controls = controls{meter, s.network.filter}
	s.machine.View, err = viewable.View()
	return err
}

// open starts a session, letting adapt complete the request. Even with an error it gives a Session,
// for its report.
func (r *Runner) open(ctx context.Context, options SessionOptions, adapt func(*request) error) (*Session, *Error) {
	s := &Session{runner: r, machine: options.machine, shared: options.shared, report: result.NewReport(r.fixed), running: map[int]*Cmd{}, closed: make(chan struct{}), removed: make(chan struct{})}
	if !r.begin() {
		return s, failure(Canceled, "canceled: %w", errRunnerClosed)
	}
	s.life, s.end = context.WithCancelCause(ctx)
	detach := context.AfterFunc(r.life, func() { s.end(errRunnerClosed) })
	finish := func() {
		s.end(nil)
		detach()
		r.work.Done()
	}
	if err := r.admit(s.life); err != nil {
		finish()
		return s, err
	}
	if err := s.build(options, adapt); err != nil {
		s.release()
		<-r.slots
		finish()
		return s, err
	}
	// Refilling waits a moment, so that it does not compete with a short command.
	refill := sync.OnceFunc(func() { r.refill(s.request) })
	soon := time.AfterFunc(20*time.Millisecond, refill)
	context.AfterFunc(s.life, func() {
		s.mu.Lock() // no command can join after this
		s.stopWatching()
		s.mu.Unlock()
		s.commands.Wait()
		<-r.slots
		close(s.closed)
		s.box.Close()
		s.release()
		close(s.removed)
		soon.Stop()
		refill()
		finish()
	})
	return s, nil
}

func (s *Session) build(options SessionOptions, adapt func(*request) error) *Error {
	r := s.runner
	if s.life.Err() != nil {
		return canceled(s.life)
	}
	if failed := checkLayers(options); failed != nil {
		return failed
	}
	grants, ceiling, notes, err := r.resolve(s.life, options.Narrow)
	sealed := err == nil && options.sealed != nil && options.sealed.Seal(&grants.Real.Limits)
	if sealed {
		pol := &grants.Real
		pol.Files.Read, pol.Files.Write, pol.Network.Allow, pol.Secrets, ceiling.Network.Allow = nil, nil, nil, nil, nil
		pol.Files.Home = ""
	}
	s.report = result.NewReport(grants.Real)
	result.AddNotes(&s.report, notes...)
	if err == nil && options.Draft != "" {
		err = checkKeptHome(grants.Real.Files)
	}
	if err == nil {
		err = grants.Prepare(s.life, r.system)
	}
	if s.life.Err() != nil {
		return canceled(s.life)
	}
	if err != nil {
		return failure(SpawnFailed, "%w", err)
	}
	s.request = request{policy: grants.Real, facts: grants.Facts(r.system)}
	s.facts.ReadOnly = sealed
	s.facts.Asks = options.Ask != nil && len(ceiling.Network.Allow) > 0
	var config egress.Config
	if failed := s.useImage(options); failed != nil {
		return failed
	}
	if failed := s.useDraft(options); failed != nil {
		return failed
	}
	if err = adapt(&s.request); err == nil {
		if s.machine != nil && s.machine.Interactive {
			s.toolchainEnv = survey.Interactive(&s.facts, hostPath())
		}
		config, err = s.networkConfig(options, ceiling.Network.Allow)
	}
	s.ruleless = egress.Config{Observe: config.Observe, Shared: config.Shared, Stray: config.Stray}
	if err == nil {
		s.network.filter, err = egress.New(config)
	}
	if err != nil {
		return failure(SpawnFailed, "%w", err)
	}
	s.box, s.plan, err = r.obtain(s.life, s.request, true)
	var refusal *advice.Refusal
	if errors.As(err, &refusal) && s.dropClosedToolchains() {
		s.box, s.plan, err = r.obtain(s.life, s.request, true)
	}
	switch {
	case err != nil && s.life.Err() != nil:
		return canceled(s.life)
	case errors.As(err, &refusal):
		result.AddDowngrades(&s.report, refusal.Downgrades...)
		return failure(SandboxUnavailable, "%w", err)
	case err != nil && s.plan == nil:
		return failure(SpawnFailed, "%w", err)
	case err != nil:
		return failure(SandboxUnavailable, "cannot build the sandbox: %w", err)
	}
	if s.box.booted == nil {
		err = s.box.Limit(s.policy.Limits)
	}
	s.box.StartClock()
	if err == nil {
		err = s.connect()
	}
	if err != nil {
		s.box.Close()
		return failure(SandboxUnavailable, "cannot build the sandbox: %w", err)
	}
	enforce(&s.report, s.plan)
	if s.draft.Draft != nil {
		s.report.Draft, s.draft.mounted = s.draft.Name, true
		s.draft.gauge.calibrate()
		s.draft.Tidy()
	}
	if s.shared && options.KillOffenderOnly {
		s.divide()
	}
	return nil
}

// release gives up what the session holds besides its sandbox.
func (s *Session) release() {
	s.network.close()
	s.draft.close()
	s.image.close()
}

// Command prepares a command that will run in the session. When ctx is done, that command's processes
// are killed, and no others.
func (s *Session) Command(ctx context.Context, name string, args ...string) *Cmd {
	denied, ctx := launch.DeniedOf(ctx)
	c := s.runner.Command(ctx, name, args...)
	c.session, c.denied = s, denied
	return c
}

// Report states what is in force in the session.
func (s *Session) Report() Report { return result.CloneReport(s.report) }

// Close kills every command, and waits until the sandbox has been removed. Its error is always nil.
func (s *Session) Close() error {
	s.end(errors.New("the Session was closed"))
	<-s.removed
	return nil
}
