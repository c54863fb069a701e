//go:build linux

package jail

import (
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/puppet"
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
	if !j.shape.Namespaces || len(mounts)+len(links) == 0 {
		return nil
	}
	if !j.meter.open() {
		return puppet.ErrGone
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
	s := &setup{Program: new(puppet.Program), jail: j}
	defer s.closeFiles()
	s.Step("enter the sandbox", "")
	s.Call(unix.SYS_SETNS, s.File(j.held[heldUserNS]), unix.CLONE_NEWUSER)
	s.Call(unix.SYS_UNSHARE, unix.CLONE_NEWNS) // the host's mounts, in a namespace that it may copy from
	s.Call(unix.SYS_MOUNT, 0, "/", 0, unix.MS_REC|unix.MS_PRIVATE, 0)
	trees := make([]puppet.Arg, len(mounts))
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
	// place makes the directories above name, and says where to make name itself.
	place := func(name string) (dir any, rest string) {
		if dir = root; j.shape.InScratch(name) {
			dir = unix.AT_FDCWD
		}
		for _, above := range plan.Between("/", name) {
			s.Call(unix.SYS_MKDIRAT, dir, inRoot(above), 0o755)
			s.Tolerate(unix.EEXIST)
		}
		return dir, strings.TrimPrefix(path.Clean(name), "/")
	}
	for i, m := range mounts {
		s.Step("mount", m.Name)
		if dir, rest := place(m.Name); m.Type == plan.Dir {
			s.Call(unix.SYS_MKDIRAT, dir, rest, 0o755)
		} else {
			s.Call(unix.SYS_MKNODAT, dir, rest, unix.S_IFREG, 0)
		}
		s.Tolerate(unix.EEXIST)
		s.attach(trees[i], s.openExactly(m.Name, 0))
	}
	for _, link := range links {
		s.Step("link", link.Name)
		dir, rest := place(link.Name)
		s.Call(unix.SYS_SYMLINKAT, link.Target, dir, rest)
		s.Tolerate(unix.EEXIST)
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
