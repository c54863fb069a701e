package drafts

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/layer/transaction"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	journalFolder = "apply" // exists from the start of an apply until the draft has caught up with it
	keptFolder    = "kept"  // in the store, for what was set aside and has no place in the project
)

func (d *Draft) journal() string { return filepath.Join(d.Dir, journalFolder) }

// finishApply finishes or rolls back an apply that was cut short. Whoever takes the draft's lock calls it first.
func (d *Draft) finishApply() error {
	if _, err := os.Lstat(d.journal()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	store := filepath.Dir(filepath.Dir(d.Dir))
	outcome, err := transaction.Recover(d.journal(), filepath.Join(store, keptFolder))
	d.noteKept(outcome.Kept)
	if err != nil {
		return advice.Remarkf("", "an apply of draft %s was cut short, and cannot be finished: %w", d.Name, visible{err})
	}
	cautions := d.takeNotices(comingFile)
	if !outcome.Committed {
		return d.dropJournal()
	}
	d.addNotices(untoldFile, cautions)
	// The journal is not taken at its word, since the user may have undone a step: only what the host has leaves the draft.
	staying, err := d.scanLayers(0, len(d.manifest.Grants))
	if err != nil {
		return err
	}
	return d.keepOnly(staying)
}

// keepOnly takes all but some changes out of the layers, so that later runs see the host's files there, and ends the apply.
// A full disk does not stop it: what stays behind is the same as the host's, and so no change.
func (d *Draft) keepOnly(staying []Change) error {
	p := pruner{enter: map[key]bool{}, trash: filepath.Join(d.journal(), "trash")}
	for _, c := range staying {
		p.enter[key{c.Layer, c.Rel}] = c.New.IsDir() && c.Obstacle == ""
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
	enter   map[key]bool // has what stays; true for a directory of which only a part may
	trash   string
	trashed int
}

func (p *pruner) prune(parent *layer.Dir, name string, at key) error {
	dir, err := parent.Enter(name)
	if err != nil {
		return unlessGone(err)
	}
	defer dir.Close()
	if at.rel != "." && layer.IsOpaque(dir.FD) {
		return nil // what left it would count as deleted
	}
	names, err := dir.Names()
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

func (d *Draft) dropJournal() error {
	if err := transaction.Forget(d.journal()); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(d.Dir, comingFile))
	return layer.RemoveAll(d.journal())
}
