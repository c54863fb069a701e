package transaction

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	plainBits = 0o1777 // all that a new file can have
	setIDBits = unix.S_ISUID | unix.S_ISGID
)

// plan groups the changes into steps. It writes nothing.
func (t *transaction) plan(changes []Change) error {
	changes = slices.Clone(changes)
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Or(strings.Compare(a.Root, b.Root), treeOrder(a.Path, b.Path)) })
	dirs := map[place]dirMode{}
	for _, c := range changes {
		if len(t.Roots) == 0 || t.Roots[len(t.Roots)-1].Name != name(c.Root) {
			opened, err := openTree(c.Root)
			if err != nil {
				return err
			}
			t.trees, t.Roots = append(t.trees, opened), append(t.Roots, root{name(c.Root), opened.stat.Ino})
		}
		at := place{len(t.Roots) - 1, name(c.Path)}
		if err := t.add(at, c, dirs); gone(err) {
			return t.failure(at, ErrChanged)
		} else if err != nil {
			return t.failure(at, err)
		}
	}
	for _, d := range dirs {
		t.Dirs = append(t.Dirs, d)
	}
	slices.SortFunc(t.Dirs, func(a, b dirMode) int { return cmp.Or(a.Root-b.Root, treeOrder(string(a.Path), string(b.Path))) })
	return nil
}

// treeOrder puts each directory straight before all that is in it.
func treeOrder(a, b string) int {
	if a == "." {
		a = ""
	}
	if b == "." {
		b = ""
	}
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return len(a) - len(b)
}

func (t *transaction) add(at place, c Change, dirs map[place]dirMode) error {
	staysDir := c.New != nil && isDir(c.New.Mode) && isDir(c.Old.Mode)
	switch {
	case !filepath.IsLocal(c.Path) || path.Clean(c.Path) != c.Path || c.Path == "." && !staysDir:
		return errors.New("the path is not beneath its root")
	case c.New != nil && !CanMake(c.New.Mode):
		return errors.New("it is a device")
	case staysDir:
		d, err := t.ownDir(at)
		if err == nil && d.Inode != c.Old.Inode {
			return ErrChanged
		}
		d.After = c.New.Mode & (plainBits | d.Before&setIDBits)
		dirs[at] = d
		return err
	}
	if n := len(t.Steps) - 1; n >= 0 && t.Steps[n].Root == at.Root && !t.Steps[n].Emptied && strings.HasPrefix(c.Path, string(t.Steps[n].Path)+"/") {
		s := &t.Steps[n]
		if c.Old != (Stamp{}) {
			s.Beneath = append(s.Beneath, c.Old)
		}
		if c.New != nil {
			s.files = append(s.files, c)
		}
		return nil
	}
	s := step{place: at, Number: len(t.Steps), Old: c.Old}
	if c.New != nil {
		s.files = []Change{c}
	}
	dir, err := t.trees[at.Root].dir(at.dir())
	if err != nil {
		return err
	}
	now, stat, err := look(dir, at.base())
	if err != nil || now != c.Old {
		return cmp.Or(err, ErrChanged)
	}
	rewritten := c.New != nil && isRegular(c.New.Mode) && isRegular(c.Old.Mode)
	s.Overwrite = rewritten && (c.Overwrite || needsOverwriting(dir, at.base(), &stat, c.New.Mode))
	s.Emptied = isDir(c.Old.Mode) && onOverlay(dir)
	s.tied = !isDir(c.Old.Mode) && stat.Nlink > 1 && onOverlay(dir)
	t.Steps = append(t.Steps, s)
	parent := place{at.Root, name(at.dir())}
	if _, known := dirs[parent]; known || s.Overwrite || canWriteIn(dir) {
		return nil
	}
	dirs[parent], err = t.ownDir(parent)
	return err
}

// CanMake says whether a transaction makes files of that type.
func CanMake(mode uint32) bool {
	return slices.Contains([]uint32{unix.S_IFREG, unix.S_IFDIR, unix.S_IFLNK, unix.S_IFIFO, unix.S_IFSOCK}, mode&unix.S_IFMT)
}

// ownDir describes a directory whose mode this process may change.
func (t *transaction) ownDir(at place) (dirMode, error) {
	var stat unix.Stat_t
	dir, err := t.trees[at.Root].dir(string(at.Path))
	if err == nil {
		err = unix.Fstat(dir, &stat)
	}
	if err == nil && !owns(&stat) {
		err = unix.EACCES
	}
	return dirMode{at, stat.Ino, stat.Mode &^ unix.S_IFMT, stat.Mode &^ unix.S_IFMT}, err
}

func owns(stat *unix.Stat_t) bool { return os.Geteuid() == 0 || int(stat.Uid) == os.Geteuid() }

// needsOverwriting says whether a file can be written, but not replaced by one with the same owner and group.
// One with other names is never overwritten, since those may lie anywhere.
func needsOverwriting(dir int, base string, file *unix.Stat_t, mode uint32) bool {
	var parent unix.Stat_t
	if os.Geteuid() == 0 || file.Nlink > 1 || file.Mode&setIDBits != 0 || unix.Fstat(dir, &parent) != nil {
		return false
	}
	keepsGroup := int(file.Gid) == os.Getegid() || parent.Mode&unix.S_ISGID != 0 && parent.Gid == file.Gid
	if !keepsGroup {
		groups, _ := os.Getgroups()
		keepsGroup = slices.Contains(groups, int(file.Gid))
	}
	if owns(file) && keepsGroup && (owns(&parent) || canWriteIn(dir)) {
		return false
	}
	return (owns(file) || file.Mode == mode) && unix.Faccessat(dir, base, unix.R_OK|unix.W_OK, unix.AT_EACCESS) == nil
}

// unlock lets the owner write in each of the Dirs.
func (t *transaction) unlock() error {
	for _, d := range t.Dirs {
		if err := t.setMode(d, d.Before|unix.S_IRWXU); err != nil {
			return err
		}
	}
	return nil
}

// relock gives each of the Dirs its last mode.
func (t *transaction) relock() error {
	for _, d := range slices.Backward(t.Dirs) {
		mode := d.Before
		if t.Committed {
			mode = d.After
		}
		if err := t.setMode(d, mode); err != nil {
			return err
		}
	}
	return nil
}

// setMode leaves a directory alone that somebody has replaced, or given a mode of their own.
func (t *transaction) setMode(d dirMode, mode uint32) error {
	var stat unix.Stat_t
	dir, err := t.trees[d.Root].dir(string(d.Path))
	if err == nil {
		err = cmp.Or(unix.Fstat(dir, &stat), t.interrupt())
	}
	now := stat.Mode &^ unix.S_IFMT
	ours := stat.Ino == d.Inode && slices.Contains([]uint32{d.Before, d.Before | unix.S_IRWXU, d.After}, now)
	if err == nil && ours && now != mode {
		err = unix.Chmod(byDescriptor(dir), mode)
	}
	if gone(err) {
		return nil
	}
	return t.failure(d.place, err)
}
