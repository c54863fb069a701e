//go:build linux

package linux

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/subreaper"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// The verbs of the steps that fail only on a host that lacks something.
const (
	StepDrop    = "change user"
	stepSeccomp = "install the seccomp filter"
)

// Setup writes and runs the programs that build a sandbox.
type Setup struct {
	*child.Program
	ctx     context.Context
	to      *child.Conn
	pending *child.Program // sent, and not yet answered
	files   []int          // to close once the program has been sent
	wanted  []*int         // where the descriptors that the program gives are to go
}

// NewSetup begins a program for a forked child. The caller calls [Setup.Release].
func NewSetup(ctx context.Context, to *child.Conn) *Setup {
	return &Setup{Program: child.Large(), ctx: ctx, to: to}
}

// Build makes a sandbox of one whose exported fields are set. confine adds the steps that take from init, and so
// from every command, all that the workload must not have; the seccomp filter follows them. After an error the
// caller closes the sandbox.
func (s *Sandbox) Build(ctx context.Context, isolation Isolation, filter seccomp.Options, confine func(*Setup) error) error {
	s.isolation, s.added = isolation, map[string]bool{}
	setup := NewSetup(ctx, s.Init.Conn)
	setup.pending = s.Init.First
	defer setup.Release()
	err := s.prepareLayers(ctx)
	if err == nil {
		err = s.joinCgroup(setup)
	}
	if err == nil {
		setup.Step("set no_new_privs", "")
		setup.Call(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		err = confine(setup)
	}
	if err == nil {
		filter.NoSetgid, filter.Openat2 = s.NoSetgid, !s.Shape.Embedded
		filter.AsRoot = s.Shape.Image.AsRoot && filter.Openat2
		s.filter = filter
		err = s.seal(setup)
	}
	if failed, ok := errors.AsType[*child.Error](err); ok {
		switch failed.Verb {
		case StepDrop:
			return s.Host.Failed(host.Drop, err)
		case stepSeccomp:
			return s.Host.Failed(host.Seccomp, err)
		}
	}
	return err
}

// joinCgroup puts init in its v1 group. In v2 it was born there.
func (s *Sandbox) joinCgroup(setup *Setup) error {
	if s.Cgroup != 1 {
		return nil
	}
	doors, err := s.Init.Group.Doors()
	setup.Step("join", s.Init.Group.Dir())
	for _, door := range doors {
		setup.Call(unix.SYS_WRITE, setup.Send(door), "0", 1)
	}
	return err
}

// seal ends init's set-up, and parks the process of a sandbox for one command.
func (s *Sandbox) seal(setup *Setup) (err error) {
	setup.Call(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0)
	if s.Seccomp {
		InstallFilter(setup.Program, s.Host.Filter(s.filter), 0)
	}
	if !s.Shape.Session {
		var theirs int
		if s.parked, theirs, err = subreaper.ForkStep(setup.Program, true); err != nil {
			return err
		}
		setup.files = append(setup.files, theirs)
	}
	if s.parkedPID, err = setup.Flush(); err != nil {
		return err
	}
	return s.filterAhead()
}

// Flush runs the program so far, gives its last result, and starts a new one.
func (s *Setup) Flush() (int, error) {
	defer s.to.Within(s.ctx, Patience)()
	err := s.to.Send(s.Program)
	s.Release()
	if s.pending != nil {
		_, earlier := s.to.Await(s.pending)
		s.pending, err = nil, cmp.Or(earlier, err)
	}
	if err != nil {
		return 0, err
	}
	reply, err := s.to.Await(s.Program)
	for i, fd := range reply.Files {
		*s.wanted[i] = fd
	}
	s.Program, s.wanted = new(child.Program), nil
	return int(reply.Value), err
}

// Send passes a descriptor to the child, and takes over closing it.
func (s *Setup) Send(fd int) child.Arg {
	s.files = append(s.files, fd)
	return s.File(fd)
}

// Release closes the descriptors that were given to [Setup.Send].
func (s *Setup) Release() {
	fds.CloseAll(s.files...)
	s.files = nil
}

// Hold has the host keep a descriptor of the child's, once the program has run.
func (s *Setup) Hold(into *int, fd child.Arg) {
	s.Give(fd)
	s.wanted = append(s.wanted, into)
}

// BecomeUser leaves root behind, if the shape does. Capabilities in the sandbox's user namespace stay.
func (s *Setup) BecomeUser(shape *plan.Shape) {
	if shape.Drop {
		s.Step(StepDrop, "")
		s.Call(unix.SYS_SETGROUPS, 0, 0)
		s.Call(unix.SYS_SETRESGID, shape.GID, shape.GID, shape.GID)
		s.Call(unix.SYS_SETRESUID, shape.UID, shape.UID, shape.UID)
	}
}

// DropBoundingSet empties the set of capabilities that execve could give, unless it fails with one of tolerated.
func (s *Setup) DropBoundingSet(tolerated ...unix.Errno) {
	tolerated = append(tolerated, unix.EINVAL) // past the kernel's last one
	s.Step("drop capabilities", "")
	for capability := range 64 {
		s.Call(unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability)
		s.Tolerate(tolerated...)
	}
}

// SetCapabilities adds the call that sets the first 32 capabilities of each kind, and clears the rest.
func SetCapabilities(p *child.Program, effective, permitted, inheritable uint64) {
	p.Call(unix.SYS_CAPSET, p.Words(unix.LINUX_CAPABILITY_VERSION_3), p.Words(permitted<<32|effective, inheritable, 0))
}

// InstallFilter adds the step that installs a seccomp filter, and gives its listener if flags ask for one.
func InstallFilter(p *child.Program, filter []byte, flags int) child.Arg {
	p.Step(stepSeccomp, "")
	return FilterCall(p, filter, flags)
}

// FilterCall is [InstallFilter] without a step of its own.
func FilterCall(p *child.Program, filter []byte, flags int) child.Arg {
	return p.Call(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, p.Sized(len(filter)/seccomp.InstructionSize, p.Bytes(filter)))
}
