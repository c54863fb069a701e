package images

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sys/filelock"
)

// Remove takes a name from its image, or all its names if it is given by ID. An image goes with its last name, and so do the
// layers that no other has; those that a sandbox holds go at a later Add or Remove. It refuses to remove a draft's image.
func Remove(ctx context.Context, name string) error {
	s, err := locate()
	if err != nil {
		return err
	}
	image, byID, err := s.find(name)
	if err != nil {
		return err
	}
	names, err := s.names()
	if err != nil {
		return err
	}
	going := []string{image.Name}
	if byID {
		going = names[image.ID]
	}
	users, err := draftsByImage()
	if err != nil {
		return err
	}
	if drafts := users[image.ID]; len(drafts) > 0 && len(going) == len(names[image.ID]) {
		return advice.Remarkf("", "the image %s lies beneath the draft %s", name, strings.Join(drafts, " and the draft ")).
			With(advice.Do("discard that first"))
	}
	w, err := s.write(ctx)
	if err != nil {
		return err
	}
	for _, name := range going {
		err = errors.Join(err, remove(s.tag(name)))
	}
	err = errors.Join(err, w.flush(s.path(namesDir)))
	w.close()
	if err != nil {
		return err
	}
	return s.collect()
}

func remove(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// collect removes the images that have no name, no sandbox and no draft, and then the layers that no image has. While
// others are adding it leaves that to them.
func (s store) collect() error {
	lock, err := os.OpenFile(s.path(lockFile), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer unlock(lock)
	if err := filelock.Try(lock); errors.Is(err, filelock.ErrHeld) {
		return nil
	} else if err != nil {
		return err
	}
	kept, err := s.collectImages()
	if err != nil {
		return err
	}
	configs, err := s.digests(configsDir)
	for _, id := range configs {
		if !kept[id] {
			err = errors.Join(err, remove(s.config(id)))
		}
	}
	return errors.Join(err, s.collectLayers(kept), s.sweep())
}

// collectImages gives the IDs of those that stay.
func (s store) collectImages() (map[string]bool, error) {
	names, err := s.names()
	if err != nil {
		return nil, err
	}
	ids, err := s.digests(idsDir)
	if err != nil {
		return nil, err
	}
	kept := map[string]bool{}
	for _, id := range ids {
		if names[id] == nil {
			if gone, err := s.collectImage(id); err != nil {
				return nil, err
			} else if gone {
				continue
			}
		}
		kept[id] = true
	}
	return kept, nil
}

func (s store) collectImage(id string) (gone bool, err error) {
	// Before the lock, so that a draft's sandbox never finds it taken; and again with it, for a sandbox that has just ended.
	if users, err := draftsByImage(); err != nil || users[id] != nil {
		return false, err
	}
	file, err := os.Open(s.record(id))
	if err != nil {
		return false, err
	}
	defer unlock(file)
	if filelock.Try(file) != nil {
		return false, nil
	}
	if users, err := draftsByImage(); err != nil || users[id] != nil {
		return false, err
	}
	return true, remove(s.record(id))
}

func (s store) collectLayers(images map[string]bool) error {
	chains, err := s.digests(layersDir)
	if err != nil {
		return err
	}
	for id := range images {
		var r record
		if err := read(s.record(id), &r); err != nil {
			return err
		}
		chains = slices.DeleteFunc(chains, func(chain string) bool { return slices.Contains(r.Layers, chain) })
	}
	for _, chain := range chains { // moved first, so that half a layer is never taken for a whole one
		if err := os.Rename(s.layer(chain), s.path(tmpDir, sumOf(chain))); err != nil {
			return err
		}
	}
	return nil
}

// sweep empties tmp. The caller has the store's lock to itself.
func (s store) sweep() error {
	entries, err := os.ReadDir(s.path(tmpDir))
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.path(tmpDir), entry.Name())))
	}
	return err
}
