//go:build linux

package namespaces

import (
	"context"
	"path"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
)

// setup writes the programs that build a sandbox's root.
type setup struct {
	*linux.Setup
	ctx  context.Context
	box  *Sandbox
	made map[string]bool // directories

	files []plan.Text // that are still to be made
	links []plan.Link // likewise

	staged   int               // names on the [stage]
	draftDir string            // the name by which init has the draft
	merged   map[string]string // the names of the draft's overlays, by layer
}

// hold has the host keep a descriptor of init's.
func (s *setup) hold(which int, fd child.Arg) { s.Hold(&s.box.held[which], fd) }

func (s *setup) open(name string, flags int) child.Arg {
	return s.Call(unix.SYS_OPENAT, unix.AT_FDCWD, name, flags|unix.O_CLOEXEC, 0o644)
}

// openExactly opens name for use as a path, and fails if any part of it is a symbolic link.
func (s *setup) openExactly(name string, flags uint64) child.Arg {
	how := s.Words(unix.O_PATH|unix.O_CLOEXEC|flags, 0, unix.RESOLVE_NO_SYMLINKS)
	return s.Call(unix.SYS_OPENAT2, unix.AT_FDCWD, name, how, unix.SizeofOpenHow)
}

// inRoot gives a name of the guest's relative to its root, which is the working directory during set-up.
func inRoot(name string) string { return "." + name }

// mkdirs makes a directory of the guest's, with those above it.
func (s *setup) mkdirs(dir string) {
	if dir == "/" || s.made[dir] {
		return
	}
	s.mkdirs(path.Dir(dir))
	s.made[dir] = true
	s.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, inRoot(dir), 0o755)
	s.Tolerate(unix.EEXIST)
}

// mountPoint makes something for file to be mounted on. It is never in a grant.
func (s *setup) mountPoint(file plan.Path) {
	if file.Type == plan.Dir {
		s.mkdirs(file.Name)
		return
	}
	s.mkdirs(path.Dir(file.Name))
	s.Call(unix.SYS_MKNODAT, unix.AT_FDCWD, inRoot(file.Name), unix.S_IFREG, 0)
	s.Tolerate(unix.EEXIST)
}
