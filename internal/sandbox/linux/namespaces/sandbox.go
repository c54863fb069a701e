//go:build linux

package namespaces

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress/redirect"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces/placeholder"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/supervisor"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/policy"
)

// Sandbox is a [sandbox.Network], and [sandbox.Viewable].
type Sandbox struct {
	linux.Sandbox
	backend *Backend
	secrets bool
	held    [heldFiles]int

	redirect *redirect.Redirect // with an allow-list
	traffic  interface {
		Flush()
		Close()
	}

	placeholders *placeholder.Ledger // with a kept home
	spill        *scratch.Dir        // see [Sandbox.makeSpill]

	tracer *tracer // nil unless commands share the filter

	mu        sync.Mutex // keeps the descriptors from being closed under Audit and View
	uncovered bool
}

// The descriptors of the sandbox's that the host holds.
const (
	heldScratch = iota
	heldHome
	heldUpper // of a Session's image
	heldProc
	heldSysV
	heldRoot // writable, unlike the guest's view of it
	heldUserNS
	heldMountNS
	heldMounts // the mount table, which can be polled for changes
	heldResolver
	heldBundle
	heldRaw4 // these two let a session refuse a connection late
	heldRaw6
	heldSockets
	heldFiles = heldSockets + len(filterSockets)
)

func (s *Sandbox) build(ctx context.Context) error {
	if err := s.mapUser(); err != nil {
		return err
	}
	if err := s.holdKeptHome(); err != nil {
		return err
	}
	if err := s.makeSpill(); err != nil {
		return err
	}
	err := s.Build(ctx, s, seccomp.Options{}, func(base *linux.Setup) error {
		setup := &setup{Setup: base, ctx: ctx, box: s, made: map[string]bool{}}
		if err := setup.buildRoot(); err != nil {
			return err
		}
		return setup.confine()
	})
	if err != nil {
		return err
	}
	s.backend.built.Store(true)
	return s.prepareFilter(ctx)
}

// Start implements [sandbox.Sandbox].
func (s *Sandbox) Start(life context.Context, command sandbox.Command) (*sandbox.Started, error) {
	if s.tracer != nil && s.Shape.Filtered { // without an allow-list there are only queries, whose senders wait
		s.tracer.watch(1)
	}
	return s.Sandbox.Start(life, command)
}

// Enclose has nothing to add to what init passes on.
func (s *Sandbox) Enclose(*linux.Process, sandbox.Command) (linux.Enclosure, error) {
	return linux.Enclosure{Ruleset: -1, Scope: broker.Scope{User: broker.User{UID: s.Host.Capabilities().UID}}}, nil
}

// ForkLimit is close, since the kernel counts for each user namespace. It lets one process too many start,
// so that the supervisor can see the limit passed, and leaves room for an opener and a session's subreapers.
func (*Sandbox) ForkLimit(p *linux.Process, processes int) int {
	if p.Subreaper != 0 {
		return processes + 32
	}
	return processes + 3
}

// Census lists the sandbox's own /proc.
func (s *Sandbox) Census() supervisor.Census {
	proc := supervisor.ProcAt(s.held[heldProc])
	census := supervisor.Census{Proc: proc, PIDs: proc.PIDs(), Init: 1, Shared: supervisor.SystemV(fds.ReadAll(s.held[heldSysV]))}
	var fs unix.Statfs_t
	if unix.Fstatfs(s.held[heldScratch], &fs) == nil {
		census.Shared += int64(fs.Blocks-fs.Bfree) * fs.Bsize
	}
	return census
}

// Intact implements [sandbox.Sandbox].
func (s *Sandbox) Intact() bool { return s.Sandbox.Intact() && !s.isUncovered() }

// Audit implements [sandbox.Sandbox].
func (s *Sandbox) Audit() sandbox.Audit {
	audit := s.Sandbox.Audit()
	audit.ScratchFull = s.scratchFull()
	if s.isUncovered() {
		const lost = "the host removed or replaced a hidden or read-only path during the run, and whatever took its name was not protected"
		audit.Downgrades = append(audit.Downgrades, advice.Remark{Layer: plan.Filesystem, Text: lost})
	}
	return audit
}

func (s *Sandbox) scratchFull() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	var fs unix.Statfs_t
	return s.Shape.Scratch != policy.Unlimited && unix.Fstatfs(s.held[heldScratch], &fs) == nil && (fs.Bfree == 0 || fs.Ffree == 0)
}

// isUncovered says whether a mount that hides or protects something has gone. The guest cannot cause that,
// but the kernel detaches a mount when the host removes or replaces the file beneath it.
func (s *Sandbox) isUncovered() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	fd := s.held[heldMounts]
	if s.uncovered || fd < 0 {
		return s.uncovered
	}
	if n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLPRI}}, 0); n == 0 && err == nil {
		return false
	}
	table := fds.ReadAll(fd)
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)
	s.uncovered = slices.ContainsFunc(slices.Concat(s.Shape.Mounts, s.Shape.HomeMounts), func(m plan.Mount) bool {
		return m.Nested && m.Kind != plan.Mask && m.Kind != plan.Write && !strings.Contains(table, " "+escape.Replace(m.Name)+" ro,")
	})
	return s.uncovered
}

// View implements [sandbox.Viewable].
func (s *Sandbox) View() (launch.View, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	view, err := s.ViewFrom(s.held[heldScratch], "..", s.Shape.Home)
	if err != nil {
		return view, err
	}
	share := func(which int) *os.File {
		fd, failed := unix.FcntlInt(uintptr(s.held[which]), unix.F_DUPFD_CLOEXEC, 0)
		err = cmp.Or(err, os.NewSyscallError("dup", failed))
		return os.NewFile(uintptr(fd), "scratch space")
	}
	view.Own.Temp = share(heldScratch)
	if !s.Shape.FromImage(s.Shape.Home) && len(s.Shape.HomeMounts) == 0 {
		view.Own.Home = share(heldHome)
	}
	if s.held[heldUpper] >= 0 {
		view.Own.Upper = share(heldUpper)
	}
	if s.measuresSpill() {
		view.Own.Room = func() int64 { return int64(s.Shape.Scratch) - s.spill.Used() }
	}
	return view, err
}

// Close implements [sandbox.Sandbox].
func (s *Sandbox) Close() {
	s.Sandbox.Close()
	if s.tracer != nil {
		s.tracer.close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for which := range s.held {
		fds.CloseAll(s.take(which))
	}
	if s.traffic != nil {
		s.traffic.Close()
	}
	if s.placeholders != nil {
		s.placeholders.Close()
	}
	if s.spill != nil {
		s.spill.Remove()
	}
}

func (s *Sandbox) take(which int) int {
	fd := s.held[which]
	s.held[which] = -1
	return fd
}
