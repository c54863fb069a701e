//go:build linux

package namespaces

import (
	"context"
	"path"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
)

// Extend binds what the sandbox lacks. Init can no longer mount, so a visitor does it, which stays outside the
// pid namespace and so out of the guest's reach.
func (s *Sandbox) Extend(ctx context.Context, wider *sandbox.Plan) (sandbox.Extension, error) {
	return s.Admit(wider.Shape, func(mounts []plan.Mount, links []plan.Link) error {
		if err := s.reserve(mounts, links); err != nil {
			return err
		}
		visitor, err := s.Host.Spawner.Fork(ctx, 0, -1)
		if err != nil {
			return err
		}
		defer visitor.Release()
		setup := &setup{Setup: linux.NewSetup(ctx, visitor.Conn), ctx: ctx, box: s}
		defer setup.Release()
		return setup.visit(mounts, links)
	})
}

func (s *setup) visit(mounts []plan.Mount, links []plan.Link) error {
	held, shape := &s.box.held, &s.box.Shape
	s.Step("enter the sandbox", "")
	s.Call(unix.SYS_SETNS, s.File(held[heldUserNS]), unix.CLONE_NEWUSER)
	s.Call(unix.SYS_UNSHARE, unix.CLONE_NEWNS) // the host's mounts, in a namespace that it may copy from
	s.Call(unix.SYS_MOUNT, 0, "/", 0, unix.MS_REC|unix.MS_PRIVATE, 0)
	trees := make([]child.Arg, len(mounts))
	for i, m := range mounts {
		s.Step("mount", m.Name)
		var err error
		if trees[i], err = s.source(m); err != nil {
			return err
		}
	}
	s.Step("enter the sandbox", "")
	s.Call(unix.SYS_SETNS, s.File(held[heldMountNS]), unix.CLONE_NEWNS)
	s.BecomeUser(shape)
	root := s.File(held[heldRoot])
	// place makes the directories above name, and says where to make name itself. It follows no link, since
	// in scratch space the guest could have planted one that leads into a grant.
	place := func(name string) (dir child.Arg, base string) {
		descend := func(from any, name string) child.Arg {
			return s.Call(unix.SYS_OPENAT, from, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC)
		}
		if shape.InScratch(name) {
			dir = descend(unix.AT_FDCWD, "/")
		} else {
			dir = descend(root, ".")
		}
		for _, above := range plan.Between("/", name) {
			if above == "/var/tmp" { // a link to /tmp, until something of the host's is shown there
				s.Call(unix.SYS_UNLINKAT, dir, "tmp", 0)
				s.Tolerate(unix.EISDIR, unix.ENOENT)
			}
			s.Call(unix.SYS_MKDIRAT, dir, path.Base(above), 0o755)
			s.Tolerate(unix.EEXIST)
			parent := dir
			dir = descend(parent, path.Base(above))
			s.Call(unix.SYS_CLOSE, parent)
		}
		return dir, path.Base(name)
	}
	for i, m := range mounts {
		s.Step("mount", m.Name)
		dir, base := place(m.Name)
		if m.Type == plan.Dir {
			s.Call(unix.SYS_MKDIRAT, dir, base, 0o755)
		} else {
			s.Call(unix.SYS_MKNODAT, dir, base, unix.S_IFREG, 0)
		}
		s.Tolerate(unix.EEXIST)
		s.Call(unix.SYS_CLOSE, dir)
		s.attach(trees[i], s.openExactly(m.Name, 0))
	}
	for _, link := range links {
		s.Step("link", link.Name)
		dir, base := place(link.Name)
		s.Call(unix.SYS_SYMLINKAT, link.Target, dir, base)
		s.Tolerate(unix.EEXIST)
		s.Call(unix.SYS_CLOSE, dir)
	}
	_, err := s.Flush()
	return err
}
