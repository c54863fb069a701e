package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
)

// Plugin is a loaded plugin. It outlives its processes, which it starts, replaces and retires.
type Plugin struct {
	identity
	host      *Host
	dir       string
	options   Options
	link      pluginlink.Hooks
	logger    *slog.Logger
	life      context.Context // ends when it is unloaded
	end       context.CancelCauseFunc
	reloading chan struct{} // holds a token during a reload
	processes sync.WaitGroup

	mu            sync.Mutex
	version       *version          // nil until the first load has succeeded
	current       *process          // serves new calls; nil if there is none
	live          map[*process]bool // the current one, those that finish their calls, and a reload's
	calls         int
	stops         int // so far; a reload fails if there is one more
	idleSince     time.Time
	idleTimer     *time.Timer // nil unless it is set
	crashes       []time.Time
	lastCrash     *Error
	degradedUntil time.Time
}

func newPlugin(ctx context.Context, h *Host, who identity, dir string, options Options) *Plugin {
	p := &Plugin{
		identity: who, host: h, dir: dir, options: options, link: pluginlink.From(ctx), logger: who.sign(h.config.Logger),
		reloading: make(chan struct{}, 1), live: map[*process]bool{},
	}
	p.life, p.end = context.WithCancelCause(context.WithoutCancel(ctx))
	return p
}

// ID gives the id in the plugin's manifest.
func (p *Plugin) ID() string { return p.id }

// Call calls a hook with input, which is encoded as by json.Marshal, and gives its value. It starts a
// process if there is none. Calls run concurrently, and the API methods of each work on its own instances.
// A [CallContext] among them is the hook's api.context.
//
// An error is an [*Error]. When ctx is done Call returns, the plugin is told, and other calls go on.
// Before it returns, Call cancels the API methods that still run for it, and gives them a second to end.
func (p *Plugin) Call(ctx context.Context, hook string, input any, instances ...any) (json.RawMessage, error) {
	if limits := p.options.Limits; limits.overflows(input) {
		most := units.FormatSize(int64(limits.message()))
		return nil, p.attribute(failure(Invalid, "the input of %.80s cannot be sent: it is larger than %s as JSON; let the plugin read it in parts through the API", hook, most))
	}
	callContext, err := p.host.encodeContext(instances)
	if err != nil {
		return nil, p.attribute(err)
	}
	proc, err := p.acquire(ctx, hook)
	if err != nil {
		return nil, p.attribute(err)
	}
	defer p.release(proc)
	if err = proc.await(ctx); err != nil {
		return nil, p.attribute(err)
	}
	value, err := proc.call(ctx, wire.Hook{Name: hook, Input: input, Context: callContext}, instances)
	if err != nil {
		return nil, p.attribute(err)
	}
	return value, nil
}

// attribute gives a copy of err, which calls may share, with the plugin's id and tenant.
func (p *Plugin) attribute(err *Error) error {
	own := *err
	own.Message = p.label() + ": " + own.Message
	return &own
}

// acquire gives the process for a new call, which may still be starting.
func (p *Plugin) acquire(ctx context.Context, hook string) (*process, *Error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.current != nil && p.current.dying() && ctx.Err() == nil { // whether it crashed decides what follows
		done := p.current.done
		p.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	switch _, known := slices.BinarySearch(p.version.hooks, hook); {
	case ctx.Err() != nil:
		return nil, canceled(ctx)
	case p.life.Err() != nil:
		return nil, errUnloaded()
	case p.degraded():
		return nil, p.degradation()
	case !known:
		return nil, failure(NotFound, "it has no hook %.80q; it has %s", hook, advice.Clip(strings.Join(p.version.hooks, ", "), 500))
	case p.current == nil:
		p.current = p.start(p.version)
	}
	p.calls++
	p.current.users++
	return p.current, nil
}

func (p *Plugin) release(proc *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls--
	proc.users--
	if proc.users == 0 && proc != p.current {
		proc.stop(errRetired)
	} else if proc.users == 0 {
		p.rest()
	}
}

// retire takes the current process out of service. It ends with its last call. The caller holds the lock.
func (p *Plugin) retire() {
	if p.current != nil && p.current.users == 0 {
		p.current.stop(errRetired)
	}
	p.current = nil
}

// rest notes that the current process has nothing to do. The caller holds the lock.
func (p *Plugin) rest() {
	if limit := p.options.Limits.Idle; limit > 0 && p.life.Err() == nil {
		p.idleSince = time.Now()
		if p.idleTimer == nil {
			p.idleTimer = time.AfterFunc(limit, p.checkIdle)
		}
	}
}

func (p *Plugin) checkIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idleTimer = nil
	switch left := p.options.Limits.Idle - time.Since(p.idleSince); {
	case p.current == nil || p.current.users > 0 || p.life.Err() != nil:
	case left > 0:
		p.idleTimer = time.AfterFunc(left, p.checkIdle)
	default:
		p.retire()
		p.emit(EventRetired, nil)
	}
}

// Unload kills the plugin's processes, and waits until they are gone. Its calls, in flight and later, fail
// with [Unloaded]. Its vault is kept.
func (p *Plugin) Unload() {
	p.mu.Lock()
	if p.life.Err() == nil && p.version != nil {
		p.emit(EventUnloaded, nil)
	}
	p.end(errUnloaded())
	if p.idleTimer != nil {
		p.idleTimer.Stop()
	}
	p.mu.Unlock()
	p.processes.Wait()
	p.site().Leave(p)
	p.host.remove(p)
}

func (p *Plugin) loaded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.version != nil && p.life.Err() == nil
}

// started is told that proc has loaded, and what its sandbox lacks.
func (p *Plugin) started(proc *process, downgrades []hutch.Downgrade) {
	p.mu.Lock()
	defer p.mu.Unlock()
	proc.version.downgrades = downgrades
	if proc == p.current {
		p.emit(EventStarted, nil)
	}
}

// stuck is told that proc has not answered since one of its calls was canceled.
func (p *Plugin) stuck(proc *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if proc == p.current {
		p.retire()
		p.emit(EventRetired, nil)
	}
}

// ended is told why proc has ended, before any of its calls is. blame says that the plugin is at fault.
// Only the current process counts: one that was replaced settles nothing but its own calls.
func (p *Plugin) ended(proc *process, verdict *Error, blame bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	proc.verdict = verdict
	delete(p.live, proc)
	if proc != p.current {
		return
	}
	p.current = nil
	if !blame || p.life.Err() != nil {
		return
	}
	p.crashes, p.lastCrash = append(p.recentCrashes(), time.Now()), verdict
	p.emit(EventCrashed, p.attribute(verdict))
	if limits := p.options.Limits; len(p.crashes) >= limits.Crashes {
		p.degradedUntil = time.Now().Add(limits.CrashWindow)
		p.emit(EventDegraded, p.attribute(p.degradation()))
	}
}

func (p *Plugin) recentCrashes() []time.Time {
	p.crashes = slices.DeleteFunc(p.crashes, func(at time.Time) bool { return time.Since(at) >= p.options.Limits.CrashWindow })
	return p.crashes
}

func (p *Plugin) degraded() bool {
	return !p.degradedUntil.IsZero() && time.Now().Before(p.degradedUntil)
}

func (p *Plugin) degradation() *Error {
	limits := p.options.Limits
	return failure(Degraded, "it crashed %d times in %s, and is not started for that long unless it is reloaded; the last time: %s",
		limits.Crashes, units.FormatDuration(limits.CrashWindow), p.lastCrash.Message)
}

func (p *Plugin) emit(kind EventKind, err error) {
	if p.link.Event != nil {
		p.link.Event(string(kind), err)
	}
	p.host.events.add(Event{Plugin: p.id, Tenant: p.tenant, Kind: kind, Err: err})
}

// errRetired ends a process that no call is using.
var errRetired = errors.New("the process is no longer needed")

func errUnloaded() *Error { return failure(Unloaded, "it was unloaded") }

func errStopped() *Error { return failure(Stopped, "it was stopped; the next call starts it again") }

func canceled(ctx context.Context) *Error {
	return failure(Canceled, "canceled: %w", context.Cause(ctx))
}
