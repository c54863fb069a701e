//go:build !linux

package hutch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/cell"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/internal/stdio"
)

// This file is to macOS and Windows what sandbox.go and network_linux.go are to Linux.

type builder = cell.Builder

func newBuilder() *builder { return cell.NewBuilder() }

func (r *Runner) makePlan(req request) (*plan.Plan, error) {
	return r.builder.Plan(req.policy, req.facts)
}

// sandbox is a cell with what it was built from, and what was made ready in it.
type sandbox struct {
	*cell.Cell
	shape   plan.Shape
	options jail.Options

	runtime *runtimeSpec // that was booted ahead, or nil
	booted  *spawned     // until a command takes it
}

// spawned is a process that has been started, with the host's ends of its descriptors.
type spawned struct {
	process *cell.Process
	relay   *cell.Relay
	bridge  cell.Bridge // only a runtime has one
}

func (r *Runner) build(shape plan.Shape, options jail.Options) (*sandbox, error) {
	built, err := r.builder.Build(shape)
	if err != nil {
		return nil, err
	}
	box := &sandbox{Cell: built, shape: shape, options: options}
	for _, file := range shape.Files {
		if err := os.WriteFile(filepath.Join(box.FilesDir(), path.Base(file.Name)), []byte(file.Content), 0o644); err != nil {
			built.Close()
			return nil, err
		}
	}
	return box, nil
}

// FilesDir gives the directory that has the shape's Files, by their base names.
func (b *sandbox) FilesDir() string {
	_, temp := b.Dirs()
	return temp
}

func (b *sandbox) start(exec jail.Exec, shape stdio.Shape, _ stdio.Streams, bridge, self bool) (*spawned, error) {
	started, err := b.Start(exec, shape, bridge, self)
	if err != nil {
		return nil, err
	}
	return &spawned{started.Process, started.Relay, started.Bridge}, nil
}

// hangUp ends the bridge of a dead guest, whose end a stray process may hold. On macOS that discards what
// is unread, so the driver has a moment to reach the end by itself.
func (c *spawned) hangUp() {
	time.AfterFunc(time.Second, func() { _, _ = c.bridge.CloseRead(), c.bridge.CloseWrite() })
}

func (b *sandbox) intact() bool { return b.booted == nil || b.booted.process.Running() }

// Close removes the sandbox.
func (b *sandbox) Close() {
	if c := b.booted; c != nil {
		c.process.Kill()
		c.process.Wait(func() {}, func() {})
		c.relay.Close()
		_ = c.bridge.Close()
	}
	b.Cell.Close()
}

// connect has no traffic to bind: the guest has no network, or the host's.
func (*Session) connect() error { return nil }

func (*Session) dial(context.Context, netip.AddrPort) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}

func (*Session) show() error { return errors.ErrUnsupported }
