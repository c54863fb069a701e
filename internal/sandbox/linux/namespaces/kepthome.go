//go:build linux

package namespaces

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces/placeholder"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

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
func (s *setup) followLinks() {
	shape := &s.box.Shape
	for _, dir := range []string{shape.Home, shape.PnpmStore} {
		if dir == "" || len(shape.HomeMounts) == 0 {
			continue
		}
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
	if s.Shape.PnpmStore != "" {
		mounts = append(slices.Clip(mounts), plan.Mount{Path: plan.Path{Name: s.Shape.Home + plan.StoreInHome, Type: plan.Dir}})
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
