//go:build linux

// Package namespaces is the back end that gives a guest a root, processes and a network of its own.
package namespaces

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces/unshare"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Backend learns what the host can do by trying.
type Backend struct {
	host  *host.Host
	built atomic.Bool // a sandbox has had namespaces

	mu     sync.Mutex
	idmaps map[[4]int]int // user namespaces for idmapped mounts
}

// New makes the back end.
func New(h *host.Host) *Backend { return &Backend{host: h, idmaps: map[[4]int]int{}} }

// Close implements [sandbox.Backend].
func (b *Backend) Close() {
	for _, fd := range b.idmaps {
		fds.CloseAll(fd)
	}
	b.host.Close()
}

// Overlays implements [sandbox.Layering].
func (*Backend) Overlays() {}

// allowList is the feature of redirecting a sandbox's traffic to the host.
const allowList host.Feature = "allow-list"

// IDMap gives the feature of an idmapped mount of name.
func IDMap(name string) host.Feature { return host.Feature("idmap " + name) }

type recipe struct {
	backend *Backend
	linux.Settings
	secrets bool // the guest needs the file bundle
}

// Build implements [sandbox.Recipe].
func (r recipe) Build(ctx context.Context, shape plan.Shape) (sandbox.Sandbox, error) {
	b := r.backend
	init, err := b.host.StartInit(ctx, unshare.Init, r.Cgroup != 0)
	if errors.As(err, new(*child.Error)) {
		return nil, b.lacksNamespaces(err)
	} else if err != nil {
		return nil, err
	}
	s := &Sandbox{backend: b, secrets: r.secrets}
	s.Shape, s.Settings, s.Host, s.Init = shape, r.Settings, b.host, init
	for i := range s.held {
		s.held[i] = -1
	}
	if err := s.build(ctx); err != nil {
		s.Close()
		return nil, b.classify(err)
	}
	b.host.Built(&shape)
	return s, nil
}

// classify sorts a failure of init's. Only steps that no policy has a say in count as lacks of the host.
func (b *Backend) classify(err error) error {
	if cause := seccomp.Explain(err); cause != nil { // the other back end would fail likewise
		return cause
	}
	failed, ok := errors.AsType[*child.Error](err)
	switch {
	case ok && failed.Verb == unshare.Step:
		return b.lacksNamespaces(err)
	case ok && failed.Verb == stepFilter:
		return b.lacksFilter(err)
	case ok && failed.Verb == stepOverlay:
		return explainOverlay(failed)
	case errors.Is(err, unix.ENOSPC) && (!ok || failed.Verb != "make"): // each detached mount has a namespace of its own
		return fmt.Errorf("%w: the host has run out of mounts or of mount namespaces; raise the sysctl fs.mount-max or user.max_mnt_namespaces", err)
	}
	return err
}

func (b *Backend) lacksFilter(err error) error {
	if errors.Is(err, unix.ENOENT) { // nftables says so of a missing module
		err = fmt.Errorf("%w: %w", unix.EOPNOTSUPP, err)
	}
	return b.host.Failed(allowList, err)
}

func (b *Backend) lacksIDMap(name string, err error) error {
	if !host.Lasting(err) {
		return fmt.Errorf("map the owner of %s: %w", name, err)
	}
	return b.host.Lacks(IDMap(name), err)
}

// lacksNamespaces records the likely cause of err, and its cure.
func (b *Backend) lacksNamespaces(err error) error {
	obstacle := diagnose(err, !b.built.Load(), readSetting)
	switch {
	case obstacle == nil && errors.Is(err, unix.ENOSPC):
		return fmt.Errorf("%w: the host has run out of namespaces; raise the sysctls user.max_*_namespaces", err)
	case obstacle == nil:
		return err
	}
	return b.host.Lacks(host.Namespaces, obstacle)
}
