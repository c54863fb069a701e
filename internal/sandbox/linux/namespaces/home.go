//go:build linux

package namespaces

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces/placeholder"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/policy"
)

// Layout implements [sandbox.Sandbox].
func (s *Sandbox) Layout() sandbox.Layout {
	layout := sandbox.Layout{
		Home: s.Shape.Home, Temp: "/tmp",
		HostHome: "/proc/self/fd/" + strconv.Itoa(s.held[heldHome]),
	}
	const gitConfig = "/etc/gitconfig" // a git from conda or Homebrew would look in its own prefix
	if slices.ContainsFunc(s.Shape.Files, func(file plan.Text) bool { return file.Name == gitConfig }) {
		layout.Env = []string{"GIT_CONFIG_SYSTEM=" + gitConfig}
	}
	return layout
}

// mountScratch makes home, /tmp and /dev/shm three directories of one tmpfs, so that they share its cap.
func (s *setup) mountScratch() error {
	shape := &s.box.Shape
	options := "size=1T,nr_inodes=0" // with no size at all, the kernel does not count what is used
	if size := shape.Scratch; size != policy.Unlimited {
		options = fmt.Sprintf("size=%d,nr_inodes=%d", size, size/2048+1024) // empty files cost memory too
	}
	s.Step("mount", "scratch space")
	s.mkdirs("/tmp")
	s.Call(unix.SYS_MOUNT, "scratch", inRoot("/tmp"), "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options)
	for _, dir := range []string{shape.Home, "/dev/shm", "/tmp"} {
		s.mkdirs(dir)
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
	if shape.Store != "" {
		s.Step("make", "~"+storeInHome)
		s.mkdirs(shape.Home + storeInHome)
		s.mkdirs(shape.Store)
		s.bind(inRoot(shape.Home+storeInHome), inRoot(shape.Store))
		s.followLinks(shape.Store)
	}
	return nil
}

// mountKeptHome mounts the directory that an earlier guest has written, and that another may be writing. No link
// in it is followed until [setup.followLinks], since absolute names are still the host's.
func (s *setup) mountKeptHome() error {
	shape := &s.box.Shape
	if len(shape.HomeMounts) == 0 {
		return nil
	}
	for _, m := range shape.HomeMounts {
		if err := s.mount(m); err != nil {
			return err
		}
	}
	s.Step("mount", shape.Home)
	s.restrict(unix.AT_FDCWD, inRoot(shape.Home), unix.MOUNT_ATTR_NOSYMFOLLOW)
	return nil
}

// followLinks lets links in a kept home be followed again, once hutch has made all that it makes there.
func (s *setup) followLinks(dir string) {
	if len(s.box.Shape.HomeMounts) > 0 {
		s.Step("mount", dir)
		s.Call(unix.SYS_MOUNT_SETATTR, unix.AT_FDCWD, inRoot(dir), unix.AT_RECURSIVE, s.Words(0, unix.MOUNT_ATTR_NOSYMFOLLOW, 0, 0), unix.MOUNT_ATTR_SIZE_VER0)
	}
}

// holdKeptHome keeps other sandboxes from removing this one's mount points, if it has a kept home.
func (s *Sandbox) holdKeptHome() error {
	if len(s.Shape.HomeMounts) == 0 {
		return nil
	}
	dir, err := linux.OpenExactly(s.Shape.HomeMounts[0].From)
	if err != nil {
		return err
	}
	defer fds.CloseAll(dir)
	if s.placeholders, err = placeholder.Open(dir); err != nil {
		return fmt.Errorf("open the kept home: %w", err)
	}
	mounts := s.Shape.Mounts
	if s.Shape.Store != "" {
		mounts = append(slices.Clip(mounts), plan.Mount{Path: plan.Path{Name: s.Shape.Home + storeInHome, Type: plan.Dir}})
	}
	return s.reserve(mounts, s.Shape.Links)
}

// reserve records the mount points and links that are about to be made in the kept home, if there is one.
func (s *Sandbox) reserve(mounts []plan.Mount, links []plan.Link) error {
	if s.placeholders == nil {
		return nil
	}
	return s.placeholders.Reserve(s.Shape.Home, mounts, links)
}
