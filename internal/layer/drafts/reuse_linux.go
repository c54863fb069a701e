package drafts

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
)

// reuseLayers readies the layers of earlier runs for another mount.
func (d *Draft) reuseLayers() error {
	for i, l := range d.allLayers() {
		var err error
		if l.File {
			err = d.refresh(i, l)
		} else {
			err = clearWork(l)
		}
		if err != nil {
			return err
		}
	}
	return d.pruneStale()
}

// spentWork is the name, in a work directory, of what the last mount left there.
const spentWork = "spent"

// clearWork moves aside what the last mount left, since a volatile one leaves a mark that refuses the next.
func clearWork(l Layer) error {
	used, spent := filepath.Join(l.Work, "work"), filepath.Join(l.Work, spentWork)
	if unix.Rename(used, spent) != nil { // there is none, or the last run never came to tidy
		return errors.Join(layer.RemoveAll(used), layer.RemoveAll(spent))
	}
	return nil
}

// Tidy begins to remove what [Begin] has moved aside. That waits for the disk, so it is left until the sandbox is built.
func (d *Draft) Tidy() {
	for _, l := range d.allLayers() {
		if !l.File {
			d.tidying.Go(func() { _ = layer.RemoveAll(filepath.Join(l.Work, spentWork)) }) // or else the next run does
		}
	}
}

// refresh copies a granted file again if only the host has changed it.
func (d *Draft) refresh(i int, l Layer) error {
	changes, err := d.scanLayers(i, i+1)
	if err != nil || len(changes) > 0 {
		return err
	}
	if host, _ := stateAt(unix.AT_FDCWD, l.Name); !host.IsRegular() || d.bases[key{i, "."}].stamp == stampOf(host) {
		return nil
	}
	if err := copyFile(l); err != nil {
		return err
	}
	_, err = d.record()
	return err
}

// pruneStale lets the next run see the host's later edits of files that earlier runs only touched, as `git status`
// does with the index. It walks the layers only if the host has changed one of those.
func (d *Draft) pruneStale() error {
	if err := d.loadBases(); err != nil {
		return err
	}
	for k, b := range d.bases {
		if b.flags&spare == 0 || k.layer < 0 || k.layer >= len(d.manifest.Grants) {
			continue
		}
		if host, _ := stateAt(unix.AT_FDCWD, filepath.Join(d.manifest.Grants[k.layer].Name, k.rel)); !b.stamps(side{State: host}) {
			if _, err := d.walkLayers(0, len(d.manifest.Grants), true); err != nil {
				return err
			}
			return d.saveBases()
		}
	}
	return nil
}

// dropIfStale is for a path with no change at or beneath it. It marks a spare copy, or removes one that is stale.
func (w *walk) dropIfStale(p place, b *base) (dropped bool) {
	if p.hidden || p.rel == "." || !p.new.Exists || !p.new.IsDir() && p.new.Links > 1 {
		return false
	}
	if !w.prune || b.stamps(side{State: p.old}) {
		b.flags |= spare
		return false
	}
	if p.new.IsDir() {
		return unix.Unlinkat(p.upper.FD, p.upperName, unix.AT_REMOVEDIR) == nil
	}
	return unix.Unlinkat(p.upper.FD, p.upperName, 0) == nil
}
