package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// CheckOverlays says why no overlay can lie over one of the host's directories, if none can.
func CheckOverlays(dirs []string) error {
	if len(dirs) == 0 {
		return nil
	}
	for _, point := range procfs.MountPoints() {
		for _, dir := range dirs {
			if point != dir && plan.Within(point, dir) {
				return fmt.Errorf("%s has a mount beneath it, at %s, which an overlay cannot show; grant the directories beside that one, or unmount it", dir, point)
			}
		}
	}
	return nil
}

// CheckUpper says why a directory of the store cannot take an overlay's writes, if it cannot. Of some causes the
// kernel only warns, and then brings removed files back.
func CheckUpper(dir string) error {
	const cure = "set " + layer.Variable + " to a folder on ext4, xfs or btrfs"
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) == nil && (system.Type == unix.OVERLAYFS_SUPER_MAGIC || system.Type == unix.NFS_SUPER_MAGIC) {
		return fmt.Errorf("%s is on overlayfs or NFS, which cannot hold an overlay's files; %s, such as a container's volume", dir, cure)
	}
	if _, err := unix.Getxattr(dir, "user.overlay.opaque", nil); errors.Is(err, unix.EOPNOTSUPP) {
		return fmt.Errorf("the file system of %s has no user attributes, which an overlay needs; %s", dir, cure)
	}
	return nil
}

// AddDraft gives facts a draft, with what it has made of the names that they mention.
func AddDraft(facts *plan.Facts, draft plan.Draft) {
	hideStore(facts) // which may be new
	for i, l := range draft.Grants {
		if file, err := Resolve(l.Name); err == nil && file.Name == l.Name {
			draft.Grants[i].Host = file
		}
	}
	draft.Altered = map[string]plan.Alteration{}
	seen := map[string]bool{}
	look := func(name string) {
		l, ok := draft.Over(name)
		if !ok || name == l.Name {
			return
		}
		for _, name := range append(plan.Between(l.Name, name), name) {
			if seen[name] {
				continue
			}
			seen[name] = true
			if found := alteration(l, name); found != plan.Unaltered {
				draft.Altered[name] = found
			}
		}
	}
	for _, file := range slices.Concat(facts.Read, facts.Write, facts.Hide, facts.Guards) {
		look(file.Name)
		for _, link := range file.Via {
			look(link.Name)
		}
	}
	facts.Draft = draft
}

// alteration looks a name up in a layer, and follows no link. Behind a directory that the guest has closed it gives
// Unaltered: init can look there, and fails if the name is not as the host has it.
func alteration(l plan.Layer, name string) plan.Alteration {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open(l.Upper, flags, 0)
	if err != nil {
		return plan.Unaltered
	}
	defer func() { fds.CloseAll(dir) }()
	opaque := false
	for rest := name[len(l.Name)+1:]; ; {
		var part string
		var stat unix.Stat_t
		part, rest, _ = strings.Cut(rest, "/")
		err := unix.Fstatat(dir, part, &stat, unix.AT_SYMLINK_NOFOLLOW)
		switch kind := stat.Mode & unix.S_IFMT; {
		case errors.Is(err, fs.ErrNotExist) && opaque:
			return plan.Removed
		case err != nil:
			return plan.Unaltered
		case kind == unix.S_IFLNK && rest != "":
			return plan.BeneathLink
		case kind == unix.S_IFLNK:
			return plan.NowLink
		case kind == unix.S_IFCHR, kind != unix.S_IFDIR && rest != "": // a guest can make no device but a whiteout
			return plan.Removed
		case kind != unix.S_IFDIR:
			return plan.NowFile
		case rest == "":
			return plan.NowDir
		}
		next, err := unix.Openat(dir, part, flags, 0)
		if err != nil {
			return plan.Unaltered
		}
		fds.CloseAll(dir)
		dir, opaque = next, opaque || layer.IsOpaque(next)
	}
}

// AsDrafted gives the name at which the host finds what a guest has at name: in the draft, if that has the file,
// and "" if it has removed it, or has a link on the way.
func AsDrafted(draft plan.Draft, name string) string {
	l, ok := draft.Over(name)
	switch {
	case !ok:
		return name
	case name == l.Name:
		return l.Upper
	}
	switch alteration(l, name) {
	case plan.Unaltered:
		return name
	case plan.NowFile, plan.NowDir:
		return l.Upper + name[len(l.Name):]
	}
	return ""
}
