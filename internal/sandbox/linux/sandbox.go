//go:build linux

// Package linux is the part of a sandbox that the back ends namespaces and landlock share: its init, its
// commands with their subreapers, its limits and its meter. Each embeds [Sandbox], and gives it an [Isolation].
package linux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/copyup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/supervisor"
	"github.com/hutch-sandbox/hutch/policy"
)

// Isolation is what a back end adds to a [Sandbox].
type Isolation interface {
	// Enclose says how to confine a process that is about to become the command, beyond what it has from init.
	Enclose(p *Process, command sandbox.Command) (Enclosure, error)
	// ForkLimit gives the RLIMIT_NPROC that backs up a limit on processes where there is no cgroup.
	ForkLimit(p *Process, processes int) int
	// Census lists the sandbox's processes, where there is no cgroup.
	Census() supervisor.Census
}

// Sandbox has an init that is confined like the workload, and cannot be traced by it.
type Sandbox struct {
	Shape plan.Shape
	Settings
	Host *host.Host
	Init *host.Init

	Spills bool // writes in the image go to the store's disk, without a draft. Set before [Sandbox.Build]

	isolation Isolation
	filter    seccomp.Options
	layers    broker.Layers
	scaffolds []copyup.Scaffold
	limits    policy.Limits
	meter     meter
	subreaped atomic.Bool  // commands run under subreapers
	openers   atomic.Int32 // how many processes there is room for beyond the limit: see [Process.forkOpener]

	subreapersByID sync.Map // unlike mu, it never waits for init
	starting       sync.Map // the IDs of the commands that have not been executed yet

	mu           sync.Mutex  // held while init is spoken to; guards the rest
	parked       *child.Conn // the process that will become the one command
	parkedPID    int
	parkedFilter *child.Program // has been sent to it, and is not yet answered
	subreapers   int
	generation   int             // counts the times that every command was killed
	added        map[string]bool // installations and links that came after the start
}

// Patience only stops a program from hanging for ever, as on a dead file system.
const Patience = time.Minute

// Limit implements [sandbox.Sandbox].
func (s *Sandbox) Limit(limits policy.Limits) error {
	before := s.limits
	s.limits = limits
	if limits.Memory == before.Memory && limits.Processes == before.Processes {
		return nil
	}
	if group := s.Init.Group; group != nil && limits.Memory != policy.Unlimited {
		if err := group.LimitMemory(int64(limits.Memory)); err != nil {
			return fmt.Errorf("limit memory: %w", err)
		}
	}
	return s.limitTasks()
}

// limitTasks leaves room for init, the subreapers and the openers, which do not count against the limit.
func (s *Sandbox) limitTasks() error {
	if s.Init.Group == nil || s.limits.Processes == policy.Unlimited {
		return nil
	}
	return s.Init.Group.LimitTasks(s.limits.Processes + 1 + s.subreapers + int(s.openers.Load()))
}

// Subreapers gives the pid of each running command's subreaper, as init sees it, by the command's ID.
func (s *Sandbox) Subreapers() map[int]int {
	pids := map[int]int{}
	for id, pid := range s.subreapersByID.Range {
		pids[id.(int)] = pid.(int)
	}
	return pids
}

// Intact implements [sandbox.Sandbox].
func (s *Sandbox) Intact() bool { return s.Init.Quiet() }

// Admit has bind add the installations and links of wider that the sandbox lacks. It is not closed meanwhile.
func (s *Sandbox) Admit(wider plan.Shape, bind func([]plan.Mount, []plan.Link) error) (extension sandbox.Extension, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var mounts []plan.Mount
	for _, m := range wider.Mounts {
		switch {
		case m.Kind != plan.Installed || s.added[m.Name]:
		case slices.ContainsFunc(wider.Mounts, func(h plan.Mount) bool { return h.Kind == plan.Hide && plan.Within(h.Name, m.Name) }):
			extension.Partial = true // the guest could move a mount point aside before the part beneath it was covered
		default:
			mounts = append(mounts, m)
		}
	}
	links := slices.DeleteFunc(slices.Clone(wider.Links), func(l plan.Link) bool {
		return s.added[l.Name] || slices.Contains(s.Shape.Links, l)
	})
	if len(mounts)+len(links) == 0 {
		return extension, nil
	}
	if !s.meter.open() {
		return extension, sandbox.ErrGone
	}
	if err := bind(mounts, links); err != nil {
		return extension, err
	}
	for _, m := range mounts {
		s.added[m.Name] = true
	}
	for _, l := range links {
		s.added[l.Name] = true
	}
	return extension, nil
}

// Ask has init run a program. In a sandbox for one command, that must come before the command starts.
func (s *Sandbox) Ask(life context.Context, program *child.Program) (reply child.Reply, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ask(life, program)
}

func (s *Sandbox) ask(life context.Context, program *child.Program) (reply child.Reply, err error) {
	err = s.exchange(life, func(ctx context.Context) error {
		defer s.Init.Within(ctx, Patience)()
		reply, err = s.Init.Run(program)
		return err
	})
	return reply, err
}

// exchange has talk speak with init. To cut that short leaves the two out of step, and so kills the sandbox.
// Therefore init has a grace after life has ended, in which commands can end in good order. The caller holds the lock.
func (s *Sandbox) exchange(life context.Context, talk func(context.Context) error) error {
	const grace = 2 * time.Second
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(life, func() { time.AfterFunc(grace, cancel) })()
	err := talk(ctx)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		s.Init.End()
	}
	return err
}

// ViewFrom gives the view of a guest whose root is at name, from the directory dir.
func (s *Sandbox) ViewFrom(dir int, name, home string) (launch.View, error) {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return launch.View{}, &os.PathError{Op: "open", Path: "the sandbox's root", Err: err}
	}
	return launch.View{Root: os.NewFile(uintptr(fd), "/"), Home: home, UID: s.Shape.HostUID, GID: s.Shape.HostGID, Dead: s.Init.Exited}, nil
}

// Close implements [sandbox.Sandbox]. After it the [Isolation] is not called.
func (s *Sandbox) Close() {
	s.Init.End()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meter.Lock()
	defer s.meter.Unlock()
	s.meter.closed = true
	if s.parked != nil {
		s.parked.Close()
	}
	if s.meter.division != nil {
		s.meter.division.close()
	}
	s.Init.Remove()
	for _, scaffold := range s.scaffolds {
		scaffold.Dismantle()
	}
	s.scaffolds = nil
}

// OpenExactly opens a real name, and fails if any part of it has become a symbolic link.
func OpenExactly(name string) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, cmp.Or[error](seccomp.Explain(err), &os.PathError{Op: "open", Path: name, Err: err})
	}
	return fd, nil
}
