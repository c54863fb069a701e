package drafts

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
)

// keepOnly takes all but some changes out of the layers, so that later runs see the host's files there, and ends the apply.
// A full disk does not stop it: what stays behind is the same as the host's, and so no change.
func (d *Draft) keepOnly(staying []Change) error {
	p := pruner{enter: map[key]bool{}, deleted: map[key][]string{}, trash: filepath.Join(d.journal(), "trash")}
	for _, c := range staying {
		p.enter[key{c.Layer, c.Rel}] = c.New.IsDir() && c.Obstacle == ""
		if !c.New.Exists {
			parent := key{c.Layer, path.Dir(c.Rel)}
			p.deleted[parent] = append(p.deleted[parent], path.Base(c.Rel))
		}
		for dir := c.Rel; dir != "."; {
			dir = path.Dir(dir)
			if _, known := p.enter[key{c.Layer, dir}]; known {
				break
			}
			p.enter[key{c.Layer, dir}] = true
		}
	}
	err := cmp.Or(layer.RemoveAll(p.trash), os.MkdirAll(p.trash, 0o700))
	for i, l := range d.Layers() {
		if enter, known := p.enter[key{i, "."}]; err == nil && !l.File && (enter || !known) {
			err = p.prune(&layer.Dir{FD: unix.AT_FDCWD}, l.Upper, key{i, "."})
		}
	}
	if err == nil || isFull(err) {
		_, err = d.record()
	}
	if err != nil && !isFull(err) {
		return err
	}
	return d.dropJournal()
}

type pruner struct {
	enter   map[key]bool     // has what stays; true for a directory of which only a part may
	deleted map[key][]string // by directory, the names whose deletion stays
	trash   string
	trashed int
}

func (p *pruner) prune(parent *layer.Dir, name string, at key) error {
	dir, err := parent.Enter(name)
	if err != nil {
		return unlessGone(err)
	}
	defer dir.Close()
	names, err := dir.Names()
	if err == nil && at.rel != "." && layer.IsOpaque(dir.FD) && p.reveal(dir, names, at) != nil {
		return nil // what left it would count as deleted
	}
	for i := 0; err == nil && i < len(names); i++ {
		inner := key{at.layer, path.Join(at.rel, names[i])}
		if enter, stays := p.enter[inner]; !stays {
			err = p.drop(dir.FD, names[i])
		} else if enter {
			err = p.prune(dir, names[i], inner)
		}
	}
	return err
}

// reveal makes an opaque directory delete by name what it hid, so that the host's files can show through it.
// Each step leaves the same changes, so it may stop at any.
func (p *pruner) reveal(dir *layer.Dir, names []string, at key) error {
	for _, name := range names {
		if _, stays := p.enter[key{at.layer, path.Join(at.rel, name)}]; !stays {
			continue
		}
		if err := hideBeneath(dir, name); err != nil {
			return err
		}
	}
	for _, name := range p.deleted[at] {
		if err := layer.MakeWhiteout(dir.FD, name); err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	return layer.ClearOpaque(dir.FD)
}

// hideBeneath makes name opaque, if it is a directory.
func hideBeneath(parent *layer.Dir, name string) error {
	dir, err := parent.Enter(name)
	if err != nil {
		return unlessGone(err)
	}
	defer dir.Close()
	return layer.MakeOpaque(dir.FD)
}

// drop removes a tree in one step, since half of an opaque directory would stand for deletions.
func (p *pruner) drop(dir int, name string) error {
	err := unix.Unlinkat(dir, name, 0)
	if errors.Is(err, unix.EISDIR) {
		p.trashed++
		err = unix.Renameat(dir, name, unix.AT_FDCWD, filepath.Join(p.trash, strconv.Itoa(p.trashed)))
	}
	if errors.Is(err, unix.EACCES) {
		return nil // a kill while its mode was widened would leave a change that no guest made
	}
	return err
}
