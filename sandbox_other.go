//go:build !linux

package hutch

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"runtime"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/jail"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/policy"
)

var errNoSandbox = errors.New("hutch has no sandbox for " + runtime.GOOS)

type builder struct{}

func newBuilder() *builder       { return new(builder) }
func (*builder) Host() plan.Host { return plan.Host{} }
func (*builder) Close()          {}

// sandbox and child list what the rest of the package needs from a system.
type sandbox struct {
	confinement
	shape   plan.Shape
	options jail.Options
	runtime *runtimeSpec
	booted  *child
}

type confinement interface {
	Limit(policy.Limits) error
	StartClock()
	Read() jail.Reading
	Dirs() (home, temp string)
	Extend(plan.Shape) error
	Added(name string) bool
	ScratchFull() bool
	DisarmRepositories() []string
	Uncovered() bool
	Close()
}

type child struct {
	process interface {
		Signal(signal syscall.Signal, group bool) error
		Kill()
		Wait(stopped, failed func()) jail.Exit
	}
	relay interface {
		Start(s stdio.Streams, limit int64, exceeded func())
		Drain(hurry <-chan struct{}) error
		Truncated() bool
		Tail() string
		Stopped() bool
		Close()
	}
	bridge io.ReadWriteCloser
}

func (*Runner) makePlan(request) (*plan.Plan, error) { return new(plan.Plan), nil }

func (*Runner) build(plan.Shape, jail.Options) (*sandbox, error) { return nil, errNoSandbox }

func (*sandbox) start(jail.Exec, stdio.Shape, stdio.Streams, bool, bool) (*child, error) {
	return nil, errNoSandbox
}

func (*sandbox) intact() bool   { return false }
func (*child) hangUp()          {}
func (*Session) connect() error { return errNoSandbox }

func (*Session) dial(context.Context, netip.AddrPort) (net.Conn, error) { return nil, errNoSandbox }
