//go:build linux

package namespaces

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces/unshare"
)

// What covered paths show instead. A hidden file is empty, since many programs give up at one that they cannot open.
const (
	emptyDir   = plan.OwnDir + "/empty"
	emptyFile  = plan.OwnDir + "/blank"
	deniedFile = plan.OwnDir + "/denied"
)

const (
	// maskedProc tell of the host's boot, kernel addresses and keys.
	maskedProc = "/proc/cmdline /proc/kallsyms /proc/keys /proc/key-users"

	harmless = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = harmless | unix.MOUNT_ATTR_RDONLY

	cloneTree = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE
	// mountsAtOnce keeps the descriptors of one program within what a message and a process can hold.
	mountsAtOnce = 128
)

// buildRoot makes the guest's root on a tmpfs or of an image, and enters it. Until the end, absolute names are the host's.
func (s *setup) buildRoot() error {
	shape := &s.box.Shape
	s.BecomeUser(shape)
	s.Step(unshare.Step, "the root directory")
	s.Call(unix.SYS_UNSHARE, unix.CLONE_NEWCGROUP)
	config := s.Call(unix.SYS_FSOPEN, "tmpfs", unix.FSOPEN_CLOEXEC)
	s.Call(unix.SYS_FSCONFIG, config, unix.FSCONFIG_SET_STRING, "mode", "755", 0)
	s.Call(unix.SYS_FSCONFIG, config, unix.FSCONFIG_CMD_CREATE, 0, 0, 0)
	root := s.Call(unix.SYS_FSMOUNT, config, unix.FSMOUNT_CLOEXEC, harmless)
	s.files = shape.Files
	s.links = append([]plan.Link{{Name: "/etc/mtab", Target: "/proc/self/mounts"}, {Name: "/var/tmp", Target: "/tmp"}}, shape.Links...)
	if !shape.InImage() {
		s.Call(unix.SYS_MOVE_MOUNT, root, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH)
		s.Call(unix.SYS_FCHDIR, root)
		s.mountScratchSpace()
	} else if err := s.enterImage(root); err != nil {
		return err
	}
	if shape.Session && !shape.InImage() { // which takes no installations
		s.hold(heldRoot, s.Call(unix.SYS_OPEN_TREE, unix.AT_FDCWD, ".", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC))
	}
	s.mountDev()
	s.Step("make", "the guest's directories")
	s.mkdirs(emptyDir)
	s.Call(unix.SYS_MKNODAT, unix.AT_FDCWD, inRoot(emptyFile), unix.S_IFREG|0o644, 0)
	s.mountPoint(plan.Path{Name: deniedFile})
	if err := s.mountScratch(); err != nil {
		return err
	}
	s.mountProc()
	s.drawSkeleton()
	s.followLinks()
	s.openSockets()
	for i, m := range shape.Mounts {
		if err := s.mount(m); err != nil {
			return err
		}
		if i%mountsAtOnce == mountsAtOnce-1 {
			if _, err := s.Flush(); err != nil {
				return err
			}
		}
	}
	s.coverNames()
	s.Step(unshare.Step, "pivot_root")
	s.Call(unix.SYS_PIVOT_ROOT, ".", ".")
	s.Call(unix.SYS_UMOUNT2, ".", unix.MNT_DETACH)
	s.Call(unix.SYS_CHDIR, "/")
	if shape.InImage() {
		s.sealImage()
	}
	if !s.box.writesRoot() {
		s.Call(unix.SYS_MOUNT_SETATTR, unix.AT_FDCWD, "/", 0, s.Words(readOnly, 0, 0, 0), unix.MOUNT_ATTR_SIZE_VER0)
	}
	if shape.ReadOnly {
		for _, dir := range []string{shape.Home, "/dev/shm", "/tmp"} {
			if !shape.FromImage(dir) {
				s.restrict(unix.AT_FDCWD, dir, readOnly)
			}
		}
	}
	if shape.HostUID == 0 { // a workload that could not leave root owns these
		for name := range strings.FieldsSeq(linux.Devices + " /proc") {
			s.restrict(unix.AT_FDCWD, name, unix.MOUNT_ATTR_RDONLY)
			s.Tolerate(unix.EINVAL) // the host lacks that device
		}
	}
	if slices.ContainsFunc(slices.Concat(shape.Mounts, shape.HomeMounts), func(m plan.Mount) bool { return m.Nested && m.Kind != plan.Mask }) {
		s.hold(heldMounts, s.open("/proc/self/mountinfo", 0))
	}
	return nil
}

func (s *setup) bind(from, to string) { s.Call(unix.SYS_MOUNT, from, to, 0, unix.MS_BIND, 0) }

func (s *setup) mountDev() {
	s.Step(unshare.Step, "/dev")
	for name := range strings.FieldsSeq(linux.Devices) {
		s.mountPoint(plan.Path{Name: name})
		s.bind(name, inRoot(name))
		s.Tolerate(unix.ENOENT)
	}
	s.mkdirs("/dev/pts")
	s.Call(unix.SYS_MOUNT, "devpts", inRoot("/dev/pts"), "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620,max=128")
	for _, link := range [...][2]string{
		{"/dev/ptmx", "pts/ptmx"}, {"/dev/fd", "/proc/self/fd"},
		{"/dev/stdin", "/proc/self/fd/0"}, {"/dev/stdout", "/proc/self/fd/1"}, {"/dev/stderr", "/proc/self/fd/2"},
	} {
		s.Call(unix.SYS_SYMLINKAT, link[1], unix.AT_FDCWD, inRoot(link[0]))
	}
}

func (s *setup) mountProc() {
	box := s.box
	s.Step(unshare.Step, "/proc")
	s.mkdirs("/proc")
	s.Call(unix.SYS_MOUNT, "proc", inRoot("/proc"), "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, 0)
	for name := range strings.FieldsSeq(maskedProc) {
		s.bind("/dev/null", inRoot(name))
		s.Tolerate(unix.ENOENT)
	}
	// The loopback is the guest's own, so a server may have port 80.
	setting := s.open(inRoot("/proc/sys/net/ipv4/ip_unprivileged_port_start"), unix.O_WRONLY)
	s.Call(unix.SYS_WRITE, setting, "0", 1)
	s.Call(unix.SYS_CLOSE, setting)
	if box.Shape.Session {
		s.hold(heldUserNS, s.open(inRoot("/proc/self/ns/user"), 0))
		s.hold(heldMountNS, s.open(inRoot("/proc/self/ns/mnt"), 0))
	}
	if box.Cgroup == 0 || box.Shape.Session || box.Shape.Draft.Name != "" || box.spill != nil {
		s.hold(heldProc, s.open(inRoot("/proc"), unix.O_DIRECTORY))
	}
	if box.Cgroup == 0 {
		if unix.Access("/proc/sysvipc/shm", unix.F_OK) == nil {
			s.hold(heldSysV, s.open(inRoot("/proc/sysvipc/shm"), 0))
		}
		return
	}
	// Runtimes size their heaps by the limit that they find here.
	at := "/sys/fs/cgroup"
	if box.Cgroup == 1 {
		at += "/memory"
	}
	s.Step("mount", at)
	s.mkdirs(at)
	s.bind(box.Init.Group.Dir(), inRoot(at))
	s.Optional(func() { s.restrict(unix.AT_FDCWD, inRoot(at), readOnly) }, unix.EACCES)
}

// mount adds one of the plan's mounts.
func (s *setup) mount(m plan.Mount) error {
	s.Step("mount", m.Name)
	switch m.Kind {
	case plan.System:
		s.Call(unix.SYS_MOUNT, m.Name, inRoot(m.Name), 0, unix.MS_BIND|unix.MS_REC, 0)
		s.Optional(func() { s.restrict(unix.AT_FDCWD, inRoot(m.Name), readOnly) }, unix.ENOENT)
	case plan.Guard:
		s.Step("make read-only", m.Name)
		s.makeReadOnly(m.Name)
	case plan.Mask:
		at := s.openExactly(inRoot(m.Name), 0)
		s.Optional(func() { s.cover(at, m.Type, deniedFile) }, unix.ENOENT, unix.EACCES) // the guest cannot reach it either
	case plan.Hide:
		s.Step("hide", m.Name)
		if m.Nested {
			s.cover(s.openExactly(inRoot(m.Name), 0), m.Type, emptyFile)
		}
	default:
		tree, err := s.source(m)
		if err != nil {
			return err
		}
		s.attach(tree, s.openExactly(inRoot(m.Name), 0))
		s.pin(m)
	}
	return nil
}

// makeReadOnly mounts a file or directory of the guest's on itself.
func (s *setup) makeReadOnly(name string) {
	at := s.openExactly(inRoot(name), 0)
	tree := s.Call(unix.SYS_OPEN_TREE, at, "", cloneTree|unix.AT_EMPTY_PATH)
	s.restrict(tree, "", readOnly)
	s.attach(tree, at)
}

// source gives a detached copy of a granted or installed path, with its restrictions set.
func (s *setup) source(m plan.Mount) (child.Arg, error) {
	attributes := uint64(readOnly)
	if m.Kind == plan.Write {
		attributes = harmless
	}
	if s.box.Shape.NoExec && m.Kind != plan.Installed {
		attributes |= unix.MOUNT_ATTR_NOEXEC
	}
	if m.Type == plan.Device {
		attributes &^= unix.MOUNT_ATTR_NODEV
	}
	if m.Drafted {
		return s.fromDraft(m, attributes)
	}
	if s.box.Shape.Draft.Name != "" && m.Type != plan.Dir { // a socket, device or pipe works all the same
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	if s.box.Shape.Drop { // the workload's user may be unable to reach it, and only root can map owners
		fd, err := s.box.cloneAsRoot(s.ctx, m, attributes)
		if fd >= 0 || err != nil {
			return s.Send(fd), err
		}
	}
	at := s.openExactly(m.Source(), 0)
	tree := s.Call(unix.SYS_OPEN_TREE, at, "", cloneTree|unix.AT_EMPTY_PATH)
	s.Call(unix.SYS_CLOSE, at)
	s.restrict(tree, "", attributes)
	return tree, nil
}

func (s *setup) restrict(dir any, name string, attributes uint64) {
	s.Call(unix.SYS_MOUNT_SETATTR, dir, name, unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, s.Words(attributes, 0, 0, 0), unix.MOUNT_ATTR_SIZE_VER0)
}

// attach mounts tree on at, and closes both.
func (s *setup) attach(tree, at child.Arg) {
	s.Call(unix.SYS_MOVE_MOUNT, tree, "", at, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	s.Call(unix.SYS_CLOSE, tree)
	s.Call(unix.SYS_CLOSE, at)
}

// cover mounts blank on at, or on a directory an empty one.
func (s *setup) cover(at child.Arg, kind plan.Type, blank string) {
	if kind == plan.Dir {
		blank = emptyDir
	}
	tree := s.Call(unix.SYS_OPEN_TREE, unix.AT_FDCWD, inRoot(blank), cloneTree)
	s.restrict(tree, "", readOnly)
	s.attach(tree, at)
}

// pin fixes names beneath a writable mount. The kernel will not rename or remove a name that is a mount
// point anywhere in the namespace, so each is covered, and then a clean copy of the whole mount is laid on
// top. The guest sees only that copy, in which renames cross no mount boundary.
func (s *setup) pin(m plan.Mount) {
	if len(m.Pins) == 0 {
		return
	}
	clean := s.Call(unix.SYS_OPEN_TREE, unix.AT_FDCWD, inRoot(m.Name), cloneTree)
	for _, file := range m.Pins {
		s.Step("pin", file.Name)
		s.cover(s.openExactly(inRoot(file.Name), unix.O_NOFOLLOW), file.Type, deniedFile)
	}
	s.Step("mount", m.Name)
	s.attach(clean, s.openExactly(inRoot(m.Name), 0))
}
