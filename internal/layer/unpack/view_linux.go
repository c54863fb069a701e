package unpack

import (
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
)

const directoryFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

// directory is one that the merged layers show. Its mode, time and whiteouts reach the disk at the end, since any
// later entry may change them.
type directory struct {
	parent   *directory
	name     string
	depth    int
	children map[string]*directory // those met so far, and all that the new layer has
	lowers   []int                 // the roots of the layers beneath that add to it, the highest first
	removed  map[string]bool       // names that those no longer give
	omitted  map[string]bool       // the new layer's devices and FIFOs
	made     bool                  // the new layer has it
	opaque   bool
	mode     uint32
	modified unix.Timespec
}

// path is relative to a layer's root.
func (d *directory) path(name string) string {
	names := make([]string, d.depth+1)
	names[d.depth] = name
	for ; d.parent != nil; d = d.parent {
		names[d.depth-1] = d.name
	}
	return strings.Join(names, "/")
}

// isShown says whether the view still has d.
func (d *directory) isShown() bool {
	return d.parent == nil || d.parent.children[d.name] == d && d.parent.isShown()
}

// file is what a name stands for. The zero value is nothing.
type file struct {
	kind uint32     // as in st_mode
	root int        // of the layer that has it, unless it is a directory
	dir  *directory // if it is one
}

// view is the new layer over those beneath it.
type view struct {
	upper int
	root  *directory
}

func (v *view) lookup(d *directory, name string) (file, error) {
	if child := d.children[name]; child != nil {
		return file{kind: unix.S_IFDIR, dir: child}, nil
	}
	if d.made {
		var stat unix.Stat_t
		if err := unix.Fstatat(v.upper, d.path(name), &stat, unix.AT_SYMLINK_NOFOLLOW); err != unix.ENOENT {
			return file{kind: stat.Mode & unix.S_IFMT, root: v.upper}, errors.Join(err, folded(stat))
		}
	}
	if d.removed[name] {
		return file{}, nil
	}
	found, err := d.beneath(name)
	if found.dir != nil {
		d.adopt(found.dir)
	}
	return found, err
}

// folded notices a directory of the new layer under another name than it was given.
func folded(stat unix.Stat_t) error {
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return errors.New("the store's file system takes two names of the image for one")
	}
	return nil
}

func (d *directory) adopt(child *directory) {
	if d.children == nil {
		d.children = map[string]*directory{}
	}
	d.children[child.name] = child
}

// beneath looks a name up in the lower layers, as overlayfs does.
func (d *directory) beneath(name string) (file, error) {
	var found file
	relative := d.path(name)
	for _, root := range d.lowers {
		var stat unix.Stat_t
		err := unix.Fstatat(root, relative, &stat, unix.AT_SYMLINK_NOFOLLOW)
		if err == unix.ENOENT {
			continue
		} else if err != nil {
			return file{}, err
		}
		kind := stat.Mode & unix.S_IFMT
		if kind != unix.S_IFDIR {
			if found.dir == nil && kind != unix.S_IFCHR { // the only devices in a layer are whiteouts
				found = file{kind: kind, root: root}
			}
			break
		}
		if found.dir == nil {
			found = file{kind: kind, dir: &directory{parent: d, name: name, depth: d.depth + 1, mode: stat.Mode &^ unix.S_IFMT, modified: stat.Mtim}}
		}
		found.dir.lowers = append(found.dir.lowers, root)
		fd, err := unix.Openat(root, relative, directoryFlags, 0)
		if err != nil {
			return file{}, err
		}
		opaque := layer.IsOpaque(fd)
		_ = unix.Close(fd)
		if opaque {
			break
		}
	}
	return found, nil
}

// remove hides what the lower layers have under a name. What the new layer has there stays.
func (d *directory) remove(name string) {
	if len(d.lowers) == 0 {
		return
	}
	if d.removed == nil {
		d.removed = map[string]bool{}
	}
	d.removed[name] = true
	if child := d.children[name]; child != nil && child.made {
		child.detach()
	} else {
		delete(d.children, name)
	}
}

// detach hides all that the lower layers have in d.
func (d *directory) detach() {
	if len(d.lowers) == 0 {
		return
	}
	d.lowers, d.removed, d.opaque = nil, nil, true
	for name, child := range d.children {
		if child.made {
			child.detach()
		} else {
			delete(d.children, name)
		}
	}
}

// purpose says what a walk does about a way that is not there.
type purpose int

const (
	toCreate purpose = iota // it makes the directories that are missing
	toRead                  // it gives nil
	toRemove                // it gives nil, also at a link of the new layer, which has replaced all that was there
)

// resolve gives the directory at a path, following links as a process would whose root the view is.
func (u *unpacker) resolve(name string, why purpose) (*directory, error) {
	d, rest, links := u.root, name, 0
	for steps := 0; rest != ""; steps++ {
		var next string
		next, rest, _ = strings.Cut(rest, "/")
		if steps > maxSteps || links > maxLinks {
			return nil, unix.ELOOP
		}
		if next == ".." && d.parent != nil {
			d = d.parent
		}
		if next == "" || next == "." || next == ".." {
			continue
		}
		found, err := u.lookup(d, next)
		switch {
		case err != nil:
			return nil, err
		case found.dir != nil:
			d = found.dir
		case found.kind == unix.S_IFLNK && (why != toRemove || found.root != u.upper):
			n, err := unix.Readlinkat(found.root, d.path(next), u.buffer[:unix.PathMax])
			if err != nil {
				return nil, err
			}
			links++
			rest = string(u.buffer[:n]) + "/" + rest
			if path.IsAbs(rest) {
				d = u.root
			}
		case why != toCreate:
			return nil, nil
		case found.kind != 0 && found.root == u.upper:
			return nil, unix.ENOTDIR
		default:
			if err := u.add(0); err != nil {
				return nil, err
			}
			if d, err = u.newDirectory(d, next); err != nil {
				return nil, err
			}
		}
	}
	return d, nil
}

// openIn opens a directory in one layer, and follows no link on the way.
func openIn(root int, d *directory) (int, error) {
	if d.parent == nil {
		return unix.Openat(root, ".", directoryFlags, 0)
	}
	parent, err := openIn(root, d.parent)
	if err != nil {
		return -1, err
	}
	defer func() { _ = unix.Close(parent) }()
	return unix.Openat(parent, d.name, directoryFlags, 0)
}
