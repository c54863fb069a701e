//go:build linux

package packaged

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Source surveys the host when it is first asked, and again once packages have changed. The zero value is ready.
type Source struct {
	root tree

	mu        sync.Mutex
	found     *plan.Packaged
	databases [3]plan.Stamp // as they were then
}

// Find gives what is packaged and not among system, which every guest has anyway.
func (s *Source) Find(system []plan.Path) *plan.Packaged {
	s.mu.Lock()
	defer s.mu.Unlock()
	databases := [...]plan.Stamp{s.root.stamp(dpkgStatus), s.root.stamp(apkInstalled), s.root.stamp(pacmanLocal)}
	if s.found != nil && databases == s.databases {
		return s.found
	}
	var data []plan.Path
	var searching sync.WaitGroup
	searching.Go(func() { data = s.root.data(system) })
	s.found = s.root.settings(system)
	searching.Wait()
	s.found.Data, s.databases = data, databases
	return s.found
}

// StampOf gives the stamp of a file.
func StampOf(stat *unix.Stat_t) plan.Stamp {
	return plan.Stamp{ID: [2]uint64{stat.Dev, stat.Ino}, Size: stat.Size, Changed: stat.Ctim.Nano()}
}

// tree is the directory that stands for "/". It is empty for the host's.
type tree string

func (t tree) stamp(name string) plan.Stamp {
	var stat unix.Stat_t
	if unix.Stat(string(t)+name, &stat) != nil {
		return plan.Stamp{}
	}
	return StampOf(&stat)
}

// open opens a regular file or a directory, and gives -1 for anything else. It never blocks on a FIFO.
func (t tree) open(name string, kind uint32, stat *unix.Stat_t) int {
	fd, err := unix.Open(string(t)+name, unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return -1
	}
	if unix.Fstat(fd, stat) != nil || stat.Mode&unix.S_IFMT != kind {
		fds.CloseAll(fd)
		return -1
	}
	return fd
}

// public says whether anyone may read a file, or list and enter a directory.
func public(stat *unix.Stat_t) bool {
	return stat.Mode&unix.S_IROTH != 0 && (stat.Mode&unix.S_IFMT != unix.S_IFDIR || stat.Mode&unix.S_IXOTH != 0)
}

func within(name string, dirs []plan.Path) bool {
	return slices.ContainsFunc(dirs, func(dir plan.Path) bool { return plan.Within(name, dir.Name) })
}
