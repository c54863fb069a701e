// Package sandbox is the seam between a Runner and the kinds of sandbox. A [Backend] plans, its [Recipe] builds a
// [Sandbox], and that starts a [Process]. Package backends lists those of each system.
package sandbox

import (
	"context"
	"net"
	"net/netip"
	"reflect"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/policy"
)

// A Backend is one kind of sandbox. It is safe for concurrent use.
type Backend interface {
	// Plan says what the back end would enforce of a policy, and lists the rest as downgrades. The error is an
	// [*advice.Obstacle] if the back end cannot work on this host.
	Plan(policy.Policy, plan.Facts) (*Plan, error)
	// Close is called once every sandbox has been closed.
	Close()
}

// A Layering back end can lay a draft over the grants, and make a root of an image. No other is asked to.
type Layering interface{ Overlays() }

// Plan is the common description of a sandbox, with the way to build it.
type Plan struct {
	plan.Plan
	Recipe Recipe
}

// A Recipe is the back end's own part of a plan. Recipes are compared with ==.
type Recipe interface {
	// Build makes a sandbox, which outlives ctx. It may fail with [plan.ErrReplan].
	Build(ctx context.Context, shape plan.Shape) (Sandbox, error)
}

// Same says whether a sandbox that was built for p serves other too.
func (p *Plan) Same(other *Plan) bool {
	shape := p.Shape
	if other.Packaged == nil { // its command has no use for them, and they do no harm
		shape.Packaged = nil
	}
	return p.Recipe == other.Recipe && reflect.DeepEqual(shape, other.Shape)
}

// A Sandbox is the files and limits that its commands share. It may also be a [Network], [Divisible]
// and [Viewable].
type Sandbox interface {
	// Limit sets the limits, before anything has run. Until then there are none. A second call may only lower them.
	Limit(policy.Limits) error
	// StartClock leaves the processor time used so far out of later readings.
	StartClock()
	// Settle is called before a command joins a session in which none runs. What the earlier ones have put in
	// scratch space is then not taken for its doing.
	Settle()
	// Intact says whether a sandbox that waited in a pool is still as it was built.
	Intact() bool
	Layout() Layout
	// Extend lets the later commands of a session use the installations of a wider plan. life is as for Start.
	Extend(life context.Context, wider *Plan) (Extension, error)
	// Start starts a command. It may fail with a [*StartError], [ErrGone] or [ErrWithdrawn]. life ends when the
	// whole sandbox is given up, and is never one command's: a start that is cut short may leave the sandbox unusable.
	Start(life context.Context, command Command) (*Started, error)
	// Read takes a reading. Unless it is exact, readings are all that enforces memory and CPU time.
	Read() Reading
	// Audit is called when a command has ended.
	Audit() Audit
	// Close ends every process and removes the sandbox. It is called once.
	Close()
}

// A Network is a sandbox with a loopback of its own, whose other traffic comes to the host.
type Network interface {
	// Connect hands the traffic to a filter, before the guest runs. It gives the variables that the guest needs.
	// It fails with [errors.ErrUnsupported] if this sandbox has no network after all.
	Connect(*egress.Filter) (env []string, err error)
	// Flush makes the filter's report complete, after a command has ended.
	Flush()
	// Dial connects to a TCP port on the guest's loopback.
	Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error)
}

// A Divisible sandbox can tell which of its commands has passed the limit on memory or processes.
type Divisible interface {
	// Divide makes readings name offenders. It comes after Limit, and before the first command. After an error
	// the sandbox works as it did.
	Divide() error
}

// A Drafting sandbox can tell what its draft holds that no walk finds.
type Drafting interface {
	// Nameless gives the size of the draft's files that are open and have been removed.
	Nameless() int64
}

// A Viewable sandbox lets the host see its files as the guest does, and so can be a machine.
type Viewable interface {
	View() (launch.View, error)
}

// Layout says where a guest finds things.
type Layout struct {
	Home, Temp string
	HostHome   string   // the name by which the host reaches Home, if that is another
	Files      string   // has the shape's Files by their base names; empty if they have their own names
	Env        []string // defaults that lead programs to those files
}

// Extension is what came of [Sandbox.Extend].
type Extension struct {
	Partial bool // some of the installations could not be added
	Weaker  bool // a command that uses them is confined only as the wider plan says; see [Command.Wider]
}

// Reading is a sandbox's use of resources.
type Reading struct {
	CPU        time.Duration
	PeakMemory int64
	Exact      bool // the kernel counted them, and no sample
	// These say that a limit was passed since the last reading, and that every command must end.
	OverMemory, OverProcesses, OverScratch bool
	// These hold the IDs of commands that have passed a limit since then, and must end. The others may go on.
	MemoryOffenders, ProcessOffenders []int
	// Again is how soon the next reading is due.
	Again time.Duration
}

// Final gives the reading of a sandbox that was closed after r.
func (r Reading) Final() Reading {
	return Reading{CPU: r.CPU, PeakMemory: r.PeakMemory, Exact: r.Exact, Again: time.Second}
}

// Audit is what a sandbox finds when a command has ended.
type Audit struct {
	ScratchFull bool // writes to scratch space fail
	Denials     []result.Denial
	Downgrades  []advice.Remark // protections that were lost during the run
}
