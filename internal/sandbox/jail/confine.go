//go:build linux

package jail

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
)

// Landlock's rights, in groups.
const (
	mayRead   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	mayWrite  = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	mayDevice = mayRead | mayWrite | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	mayAll    = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)

	fileRights = mayDevice&^unix.LANDLOCK_ACCESS_FS_READ_DIR | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

// handledRights gives the rights that a version of Landlock knows.
func handledRights(abi int) uint64 {
	rights := uint64(unix.LANDLOCK_ACCESS_FS_REFER - 1)
	for _, added := range [...]struct {
		abi   int
		right uint64
	}{
		{2, unix.LANDLOCK_ACCESS_FS_REFER}, {3, unix.LANDLOCK_ACCESS_FS_TRUNCATE},
		{5, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV}, {9, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX},
	} {
		if abi >= added.abi {
			rights |= added.right
		}
	}
	return rights
}

// confine takes from init, and so from every command, all that the workload must not have.
func (s *setup) confine() error {
	j, shape := s.jail, &s.jail.shape
	s.Step("set no_new_privs", "")
	s.Call(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if shape.Namespaces {
		if shape.Landlock > 0 {
			if err := s.landlock(); err != nil {
				return err
			}
		}
		s.dropBoundingSet()
		// A process cannot trace one that has a capability which it lacks. So init keeps a harmless one, as a
		// second fence beside not being dumpable. Commands lose it in execve.
		const kept = 1 << unix.CAP_KILL
		s.Call(unix.SYS_CAPSET, s.Words(unix.LINUX_CAPABILITY_VERSION_3), s.Words(kept<<32, 0, 0))
	} else {
		s.leaveRoot()
	}
	s.Call(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0)
	if shape.Seccomp {
		installFilter(s.Program, j.builder.filter(seccomp.Options{NoSetgid: shape.NoSetgid, NoNamespaces: !shape.Namespaces}), 0)
	}
	return nil
}

func (s *setup) dropBoundingSet() {
	s.Step("drop capabilities", "")
	for capability := range 64 {
		s.Call(unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, capability)
		s.Tolerate(unix.EINVAL) // past the kernel's last one
		if !s.jail.shape.Namespaces {
			s.Tolerate(unix.EPERM) // an ordinary user cannot, and no_new_privs makes up for it
		}
	}
}

func (b *Builder) filter(key seccomp.Options) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.filters[key] == nil {
		b.filters[key] = seccomp.Build(key)
	}
	return b.filters[key]
}

// landlock restricts files a second time, by other means than mounts.
func (s *setup) landlock() error {
	j, shape := s.jail, &s.jail.shape
	handled := handledRights(shape.Landlock)
	s.Step("apply Landlock", "")
	ruleset := s.Call(unix.SYS_LANDLOCK_CREATE_RULESET, s.Words(handled), 8, 0)
	allowFD := func(fd child.Arg, kind plan.Type, rights uint64) {
		if kind != plan.Dir {
			rights &= fileRights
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
	home, temp := j.Dirs()
	allow(home, plan.Dir, mayAll)
	allow(temp, plan.Dir, mayAll)
	for name := range strings.FieldsSeq(devices) {
		allow(name, plan.Device, mayDevice)
	}
	allow("/", plan.Dir, mayRead) // the new root, which leaves out whatever a stray descriptor leads to
	if shape.HostUID != 0 {       // the host's root could write the kernel's settings
		allow("/proc", plan.Dir, mayWrite)
	}
	allow("/dev/pts", plan.Dir, mayDevice)
	allow("/dev/shm", plan.Dir, mayAll)
	for _, m := range shape.Mounts {
		switch {
		case m.Kind == plan.Write:
			allow(m.Name, m.Type, mayAll)
		case m.Kind == plan.Read && m.Type == plan.Socket:
			allow(m.Name, m.Type, mayRead|unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		}
	}
	if j.options.Self {
		self, err := j.OpenSelf()
		if err != nil {
			return err
		}
		s.Step("apply Landlock to", "the host's binary")
		allowFD(s.send(self), plan.File, mayRead)
	}
	s.Step("apply Landlock", "")
	s.Call(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0)
	return nil
}

// OpenSelf opens the host's own binary, even if it has been replaced on disk.
func (j *Jail) OpenSelf() (int, error) {
	fd, err := unix.Open(cmp.Or(j.builder.spawner.Binary, "/proc/self/exe"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, fmt.Errorf("open this program's own binary: %w", err)
	}
	return fd, nil
}
