//go:build linux

package namespaces

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// addPackaged puts the packages' settings and data in the skeleton, and gives the links that go with them.
// Settings are copies, so that nothing which the host later writes in /etc shows, and so that the guest is
// their owner: the host's root has no id here, and ssh for one refuses the settings of a stranger.
func (s *setup) addPackaged() []plan.Link {
	if s.box.Shape.InImage() {
		return nil
	}
	parts := s.box.Shape.PackagedParts()
	size := 0
	for _, file := range parts.Files {
		size += len(file.Content) + 128 // with its name and results
	}
	if size > 0 {
		s.Reserve(3*len(parts.Files)+len(parts.Dirs)+512, size+32<<10) // and the rest of the set-up
	}
	s.Step("make", "the packages' settings")
	s.mkdirs("/etc")
	for _, dir := range parts.Dirs {
		s.mkdirs(dir.Name)
	}
	for _, file := range parts.Files {
		if file.Large {
			s.show(plan.Path{Name: file.Name, From: file.Original})
			continue
		}
		mode := 0o644
		if file.Executable {
			mode = 0o755
		}
		fd := s.Call(unix.SYS_OPENAT, unix.AT_FDCWD, inRoot(file.Name), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
		s.Optional(func() {
			s.Call(unix.SYS_WRITE, fd, file.Content, len(file.Content))
			s.Call(unix.SYS_CLOSE, fd)
		}, unix.EEXIST) // the guest has its own
	}
	for _, dir := range parts.Data {
		s.show(dir)
	}
	return parts.Links
}

// show mounts a file or directory of the host's read-only, if it is still there.
func (s *setup) show(file plan.Path) {
	s.mountPoint(file)
	s.Call(unix.SYS_MOUNT, file.Source(), inRoot(file.Name), 0, unix.MS_BIND|unix.MS_REC, 0)
	s.Optional(func() { s.restrict(unix.AT_FDCWD, inRoot(file.Name), readOnly) }, unix.ENOENT, unix.EACCES)
}
