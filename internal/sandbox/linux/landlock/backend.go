//go:build linux

// Package landlock is the back end for a Linux host without namespaces. A sandbox shares the host's root,
// processes and network. Init is only a subreaper under the first seccomp filter. Each command enters a Landlock
// domain and a second filter of its own, so that init and the subreapers are as far out of its reach as the host is.
package landlock

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/access"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/supervisor"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// Backend can work on any Linux, if with downgrades.
type Backend struct{ host *host.Host }

// New makes the back end.
func New(h *host.Host) Backend { return Backend{h} }

// Close implements [sandbox.Backend].
func (b Backend) Close() { b.host.Close() }

type recipe struct {
	host *host.Host
	linux.Settings
	override bool // the workload keeps CAP_DAC_OVERRIDE, to get at root's grants
	brokered bool // a broker can make calls for its commands
	keptHome string
}

var subreaperInit = &host.InitKind{Setup: func(p *child.Program) { p.Call(unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1) }}

// Sandbox is a [sandbox.Network], and [sandbox.Viewable].
type Sandbox struct {
	linux.Sandbox
	override   bool
	brokered   bool
	splits     map[string]*access.Split // see package access
	provisions *broker.Provisions       // nil without a broker
	keptHome   string                   // or ""
	scratch    *scratch.Dir             // nil if the shape is Embedded
	network    network

	mu     sync.Mutex
	mounts []plan.Mount // the shape's, and the installations that were added
}

// Build implements [sandbox.Recipe].
func (r recipe) Build(ctx context.Context, shape plan.Shape) (sandbox.Sandbox, error) {
	init, err := r.host.StartInit(ctx, subreaperInit, r.Cgroup != 0)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{override: r.override, brokered: r.brokered, keptHome: r.keptHome, mounts: shape.Mounts}
	s.Shape, s.Settings, s.Host, s.Init = shape, r.Settings, r.host, init
	if r.brokered {
		s.splits = access.Splits(&shape)
	}
	if !shape.Embedded {
		err = s.makeScratch()
	}
	if err == nil {
		err = s.learn(s.Build(ctx, s, seccomp.Options{NoNamespaces: true}, s.confine))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.makeNetwork()
	r.host.Built(&shape)
	return s, nil
}

// Extend lets later commands read the installations.
func (s *Sandbox) Extend(_ context.Context, wider *sandbox.Plan) (sandbox.Extension, error) {
	extension, err := s.Admit(wider.Shape, func(mounts []plan.Mount, _ []plan.Link) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.mounts = slices.Concat(s.mounts, mounts)
		return nil
	})
	extension.Weaker = overrides(wider) && !s.override
	return extension, err
}

func overrides(p *sandbox.Plan) bool {
	if p == nil {
		return false
	}
	r, ours := p.Recipe.(recipe)
	return ours && r.override
}

// ForkLimit can only stop a fork bomb between two samples, since the kernel counts all of the user's processes.
func (*Sandbox) ForkLimit(_ *linux.Process, processes int) int {
	const othersMayStart = 1024
	return machineTasks() + othersMayStart + processes
}

// machineTasks gives a number of processes and threads that is no less than any one user has.
func machineTasks() int {
	var info unix.Sysinfo_t
	var running, all int
	load, _ := os.ReadFile("/proc/loadavg")
	if _, err := fmt.Sscanf(string(load), "%s %s %s %d/%d", new(string), new(string), new(string), &running, &all); err != nil {
		all = 1 << 16
	}
	_ = unix.Sysinfo(&info) // a container's loadavg may count only its own
	return max(all, int(info.Procs))
}

// Census lists init and its descendants.
func (s *Sandbox) Census() supervisor.Census {
	pids := append([]int{s.Init.PID}, procfs.Descendants(s.Init.PID)...)
	return supervisor.Census{Proc: supervisor.HostProc, PIDs: pids, Init: s.Init.PID}
}

// Read implements [sandbox.Sandbox].
func (s *Sandbox) Read() (reading sandbox.Reading) {
	if s.Cgroup != 0 { // whose files are the host's
		reading = s.Sandbox.Read()
	}
	s.asOwner(func() {
		if s.Cgroup == 0 {
			reading = s.Sandbox.Read()
		}
		reading.OverScratch = s.overScratch()
	})
	return reading
}

// Close implements [sandbox.Sandbox].
func (s *Sandbox) Close() {
	s.Sandbox.Close()
	s.network.close()
	if s.scratch != nil {
		s.scratch.Remove()
	}
}
