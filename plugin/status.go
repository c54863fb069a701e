package plugin

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch"
)

// State is what a plugin is doing.
type State string

// The states.
const (
	StateIdle     State = "idle" // it has no process, and the next call starts one
	StateStarting State = "starting"
	StateRunning  State = "running"
	StateDegraded State = "degraded"
	StateUnloaded State = "unloaded"
)

// Status is a plugin at one moment.
type Status struct {
	State    State
	Manifest Manifest
	Hooks    []string // in order
	Granted  []string // the capabilities in force, in order
	Calls    int      // in flight, on this version or an older one
	// Downgrades are what the system did not enforce for this version's latest process. There are none without
	// [Options.AllowDowngrades].
	Downgrades []hutch.Downgrade

	Crashes       int       // within the window
	LastCrash     error     // an *Error, or nil
	DegradedUntil time.Time // zero unless it is degraded
}

// Status describes the plugin now.
func (p *Plugin) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	v := p.version
	s := Status{
		State: StateIdle, Manifest: v.manifest, Hooks: slices.Clone(v.hooks), Granted: slices.Clone(v.granted),
		Calls: p.calls, Crashes: len(p.recentCrashes()), Downgrades: slices.Clone(v.downgrades),
	}
	if p.lastCrash != nil {
		s.LastCrash = p.attribute(p.lastCrash)
	}
	s.Manifest.Permissions = maps.Clone(s.Manifest.Permissions)
	switch {
	case p.life.Err() != nil:
		s.State = StateUnloaded
	case p.degraded():
		s.State, s.DegradedUntil = StateDegraded, p.degradedUntil
	case p.current == nil:
	case isClosed(p.current.ready):
		s.State = StateRunning
	default:
		s.State = StateStarting
	}
	return s
}

// EventKind says what happened to a plugin.
type EventKind string

// The kinds of [Event].
const (
	EventLoaded       EventKind = "loaded"
	EventReloaded     EventKind = "reloaded"
	EventReloadFailed EventKind = "reload_failed"
	EventStarted      EventKind = "started" // a call has started a process
	EventRetired      EventKind = "retired" // its process was idle, or stuck in a canceled call
	EventCrashed      EventKind = "crashed"
	EventDegraded     EventKind = "degraded"
	EventUnloaded     EventKind = "unloaded"
)

// Event is a change in a plugin's life.
type Event struct {
	Plugin string // its id
	Kind   EventKind
	Err    error // an *Error for a crash, a degradation or a failed reload
}

const maxEvents = 4096

// events delivers events in order, without holding up whoever has one.
type events struct {
	deliver func(Event)

	mu    sync.Mutex
	queue []Event // the first is being delivered
}

func (e *events) add(event Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.deliver == nil || len(e.queue) == maxEvents {
		return
	}
	if e.queue = append(e.queue, event); len(e.queue) == 1 {
		go e.drain()
	}
}

func (e *events) drain() {
	e.mu.Lock()
	for len(e.queue) > 0 {
		event := e.queue[0]
		e.mu.Unlock()
		e.deliver(event)
		e.mu.Lock()
		e.queue = e.queue[1:]
	}
	e.mu.Unlock()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
