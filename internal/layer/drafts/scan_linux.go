package drafts

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/hutch-sandbox/hutch/internal/result"
)

// Scan gives every change, with those of directories. Each directory comes just before what lies beneath it. It takes
// time in proportion to what the draft covers, and may be called while a sandbox runs.
func (d *Draft) Scan() ([]Change, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.scanLayers(0, len(d.manifest.Grants))
}

// Settle is [Draft.Changes] for when nothing writes in the layers any more. It saves Close a second walk.
func (d *Draft) Settle() ([]result.Change, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	changes, err := d.settle()
	return brief(changes), err
}

// settle records the bases of the last run.
func (d *Draft) settle() ([]Change, error) {
	changes, err := d.scanLayers(0, len(d.manifest.Grants))
	// A full disk must not keep anyone from reviewing the draft. The run then stays unsettled.
	if err == nil && d.lock != nil && d.saveBases() == nil {
		d.holder.unsettled = false
		err = d.holder.write(d.lock)
	}
	return changes, err
}

// record is Scan for the draft's holder, who has changed the layers or the host's files. It saves the bases: a path
// that has left the draft loses its own, and one at which both sides agree gets a new one. The caller holds d.mu,
// or is alone with d.
func (d *Draft) record() ([]Change, error) {
	changes, err := d.scanLayers(0, len(d.manifest.Grants))
	if err != nil {
		return nil, err
	}
	return changes, d.saveBases()
}

func (d *Draft) scanLayers(first, end int) ([]Change, error) { return d.walkLayers(first, end, false) }

func (d *Draft) walkLayers(first, end int, prune bool) ([]Change, error) {
	if err := d.loadBases(); err != nil {
		return nil, err
	}
	w := walk{old: d.bases, next: make(bases, len(d.bases)), start: d.holder.start, budget: digestBudget, indexes: d.indexes, prune: prune}
	for k, b := range d.bases {
		if k.layer < first || k.layer >= end {
			w.next[k] = b
		}
	}
	layers := d.Layers()
	for i := first; i < end; i++ {
		if err := w.grant(i, layers[i], d.manifest.Grants[i].replaced()); err != nil {
			return nil, fmt.Errorf("cannot compare draft %s with %s: %w", d.Name, layers[i].Name, err)
		}
	}
	d.unsaved = d.unsaved || !maps.Equal(d.bases, w.next)
	d.bases = w.next
	return w.changes, nil
}

func (d *Draft) loadBases() error {
	if d.bases != nil {
		return nil
	}
	text, err := os.ReadFile(filepath.Join(d.Dir, basesFile))
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	if d.bases, err = decodeBases(text); err != nil {
		return d.damaged(basesFile, err)
	}
	return nil
}

func (d *Draft) saveBases() error {
	if !d.unsaved {
		return nil
	}
	err := d.replace(basesFile, d.bases.encode())
	d.unsaved = err != nil
	return err
}
