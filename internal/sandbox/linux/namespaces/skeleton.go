//go:build linux

package namespaces

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// drawSkeleton makes all that is in the sandbox's own file systems. Links come last, so that nothing is
// made through one.
func (s *setup) drawSkeleton() {
	s.Step("make", "the guest's directories")
	s.writeFiles(s.files)
	for _, m := range s.box.Shape.Mounts {
		if !m.Nested && m.Kind != plan.Hide {
			s.mountPoint(m.Path)
		}
	}
	s.makeLinks(append(s.links, s.addPackaged()...))
}

func (s *setup) writeFiles(files []plan.Text) {
	for _, file := range files {
		s.mkdirs(path.Dir(file.Name))
		fd := s.Call(unix.SYS_OPENAT, unix.AT_FDCWD, inRoot(file.Name), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, int(file.Mode()))
		s.Optional(func() {
			s.Call(unix.SYS_WRITE, fd, file.Content, len(file.Content))
			s.Call(unix.SYS_CLOSE, fd) // the root cannot become read-only while a file is open for writing
		}, unix.EEXIST) // in a kept home
	}
}

func (s *setup) makeLinks(links []plan.Link) {
	for _, link := range links {
		s.mkdirs(path.Dir(link.Name))
	}
	for _, link := range links {
		s.Call(unix.SYS_SYMLINKAT, link.Target, unix.AT_FDCWD, inRoot(link.Name))
		s.Tolerate(unix.EEXIST)
	}
}
