//go:build linux

package namespaces

import (
	"fmt"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/policy"
)

// Layout implements [sandbox.Sandbox].
func (s *Sandbox) Layout() sandbox.Layout {
	return sandbox.Layout{Home: s.Shape.Home, Temp: "/tmp", HostHome: "/proc/self/fd/" + strconv.Itoa(s.held[heldHome])}
}

// mountScratchSpace mounts the tmpfs of [setup.mountScratch] at /tmp.
func (s *setup) mountScratchSpace() {
	options := "size=1T,nr_inodes=0" // with no size at all, the kernel does not count what is used
	if size := s.box.Shape.Scratch; size != policy.Unlimited {
		options = fmt.Sprintf("size=%d,nr_inodes=%d", size, size/2048+1024) // empty files cost memory too
	}
	s.Step("mount", "scratch space")
	s.mkdirs("/tmp")
	s.Call(unix.SYS_MOUNT, "scratch", inRoot("/tmp"), "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options)
}

// mountScratch makes home, /tmp and /dev/shm three directories of one tmpfs, so that they share its cap.
func (s *setup) mountScratch() error {
	shape := &s.box.Shape
	s.Step("mount", "scratch space")
	for _, dir := range []string{shape.Home, "/dev/shm", "/tmp"} {
		s.mkdirs(dir)
		if shape.FromImage(dir) {
			continue
		}
		part := inRoot("/tmp/" + path.Base(dir))
		s.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, part, 0o700)
		if dir != shape.Home {
			s.Call(unix.SYS_FCHMODAT, unix.AT_FDCWD, part, 0o1777)
		}
		s.bind(part, inRoot(dir))
	}
	s.hold(heldScratch, s.open(inRoot("/tmp"), unix.O_PATH))
	if err := s.mountKeptHome(); err != nil {
		return err
	}
	s.hold(heldHome, s.open(inRoot(shape.Home), unix.O_PATH))
	if shape.PnpmStore != "" {
		s.Step("make", "~"+plan.StoreInHome)
		s.mkdirs(shape.Home + plan.StoreInHome)
		s.mkdirs(shape.PnpmStore)
		s.Call(unix.SYS_MOUNT, inRoot(shape.Home+plan.StoreInHome), inRoot(shape.PnpmStore), 0, unix.MS_BIND|unix.MS_REC, 0) // with what hides files there
	}
	return nil
}

// Disk is part of a launch.Meter.
func (s *Sandbox) Disk() (used, total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var fs unix.Statfs_t
	if unix.Fstatfs(s.held[heldScratch], &fs) != nil { // the sandbox is closed
		return 0, 0
	}
	if s.spill != nil {
		used = s.spill.Used()
	}
	return used + int64(fs.Blocks-fs.Bfree)*fs.Bsize, int64(fs.Blocks) * fs.Bsize
}
