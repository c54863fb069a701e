//go:build linux

package jail

import (
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
)

// Extend adds to a session's sandbox the installations and links in wider that it lacks. Init can no
// longer mount, so a visiting puppet does it. The visitor stays outside the pid namespace, and so out of
// the guest's reach.
func (j *Jail) Extend(wider plan.Shape) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	mounts := slices.DeleteFunc(slices.Clone(wider.Mounts), func(m plan.Mount) bool {
		// The guest could move a mount point aside before a hidden part beneath it was covered.
		hides := slices.ContainsFunc(wider.Mounts, func(h plan.Mount) bool { return h.Kind == plan.Hide && plan.Within(h.Name, m.Name) })
		return m.Kind != plan.Installed || j.added[m.Name] || hides
	})
	links := slices.DeleteFunc(slices.Clone(wider.Links), func(l plan.Link) bool {
		return j.added[l.Name] || slices.Contains(j.shape.Links, l)
	})
	if !j.shape.Namespaces {
		j.admit(mounts)
		return nil
	}
	if len(mounts)+len(links) == 0 {
		return nil
	}
	if !j.meter.open() {
		return child.ErrGone
	}
	if err := j.visit(mounts, links); err != nil {
		return err
	}
	if j.added == nil {
		j.added = map[string]bool{}
	}
	for _, m := range mounts {
		j.added[m.Name] = true
	}
	for _, l := range links {
		j.added[l.Name] = true
	}
	return nil
}

func (j *Jail) visit(mounts []plan.Mount, links []plan.Link) error {
	s := &setup{Program: new(child.Program), jail: j}
	defer s.closeFiles()
	s.Step("enter the sandbox", "")
	s.Call(unix.SYS_SETNS, s.File(j.held[heldUserNS]), unix.CLONE_NEWUSER)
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
	s.Call(unix.SYS_SETNS, s.File(j.held[heldMountNS]), unix.CLONE_NEWNS)
	s.becomeUser()
	root := s.File(j.held[heldRoot])
	// place makes the directories above name, and says where to make name itself. It follows no link, since
	// in scratch space the guest could have planted one that leads into a grant.
	place := func(name string) (dir child.Arg, base string) {
		descend := func(from any, name string) child.Arg {
			return s.Call(unix.SYS_OPENAT, from, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC)
		}
		if j.shape.InScratch(name) {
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
	visitor, err := j.builder.spawner.Fork(0, -1)
	if err != nil {
		return err
	}
	defer visitor.Release()
	visitor.SetDeadline(time.Now().Add(buildTimeout))
	_, err = visitor.Run(s.Program)
	return err
}
