//go:build linux

package namespaces

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
)

// confine takes init's powers, once the root is built.
func (s *setup) confine() error {
	if s.box.Landlock > 0 {
		if err := s.landlock(); err != nil {
			return err
		}
	}
	var passed uint64
	if s.box.Shape.Image.AsRoot {
		// Root's programs write files whatever their modes, as dpkg does. In a user namespace this reaches only the
		// files of its one user, who may change their modes anyway. It must be inheritable before the bounding set goes.
		passed = 1 << unix.CAP_DAC_OVERRIDE
		s.Step("drop capabilities", "")
		linux.SetCapabilities(s.Program, 1<<unix.CAP_SETPCAP, 1<<unix.CAP_SETPCAP|1<<unix.CAP_KILL|passed, passed)
	}
	s.DropBoundingSet()
	// A process cannot trace one that has a capability which it lacks. So init keeps a harmless one, as a
	// second fence beside not being dumpable. Commands lose it in execve.
	linux.SetCapabilities(s.Program, passed, 1<<unix.CAP_KILL|passed, passed)
	return nil
}

// landlock restricts files a second time, by other means than mounts.
func (s *setup) landlock() error {
	shape := &s.box.Shape
	handled := linux.HandledRights(s.box.Landlock)
	s.Step("apply Landlock", "")
	ruleset := s.Call(unix.SYS_LANDLOCK_CREATE_RULESET, s.Words(handled), 8, 0)
	allowFD := func(fd child.Arg, kind plan.Type, rights uint64) {
		if kind != plan.Dir {
			rights &= linux.FileRights
		}
		rule := s.Words(rights&handled, 0)
		s.Store(rule.At(8), fd)
		s.Call(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, rule, 0)
		s.Call(unix.SYS_CLOSE, fd)
	}
	allow := func(name string, kind plan.Type, rights uint64) {
		s.Step("apply Landlock to", name)
		fd := s.openExactly(name, 0)
		s.Optional(func() { allowFD(fd, kind, rights) }, unix.ENOENT)
	}
	allow(shape.Home, plan.Dir, linux.MayAll)
	if shape.PnpmStore != "" {
		allow(shape.PnpmStore, plan.Dir, linux.MayAll)
	}
	allow("/tmp", plan.Dir, linux.MayAll)
	for name := range strings.FieldsSeq(linux.Devices) {
		allow(name, plan.Device, linux.MayDevice)
	}
	everywhere := uint64(linux.MayRead)
	if s.box.writesRoot() { // the grants lie beneath it, so it has no right that an image can do without
		everywhere = linux.MayAll &^ (unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV)
	}
	allow("/", plan.Dir, everywhere) // the new root, which leaves out whatever a stray descriptor leads to
	if shape.HostUID != 0 {          // the host's root could write the kernel's settings
		allow("/proc", plan.Dir, linux.MayWrite)
	}
	allow("/dev/pts", plan.Dir, linux.MayDevice)
	allow("/dev/shm", plan.Dir, linux.MayAll)
	for _, m := range shape.Mounts {
		switch {
		case m.Kind == plan.Write:
			allow(m.Name, m.Type, linux.MayAll)
		case m.Kind == plan.Read && m.Type == plan.Socket:
			allow(m.Name, m.Type, linux.MayRead|unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		}
	}
	if shape.Self {
		self, err := s.box.Host.OpenSelf()
		if err != nil {
			return err
		}
		s.Step("apply Landlock to", "the host's binary")
		allowFD(s.Send(self), plan.File, linux.MayRead)
	}
	s.Step("apply Landlock", "")
	s.Call(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0)
	return nil
}
