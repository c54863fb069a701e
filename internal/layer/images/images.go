// Package images is the store of images: their names, their settings, and their layers, unpacked and shared. It knows
// no registry, and costs nothing at start-up.
//
// Its folder in the store holds:
//
//	format               the version of this layout. Each record has it too, so that a run need not read this file
//	lock                 shared by those who add, and exclusive while what nobody uses is collected
//	names/SUM.json       a name and its image's ID, under the digest of the name
//	ids/SUM.json         an image's settings and layers. A sandbox shares a lock on it
//	configs/SUM.json     its configuration, as it came
//	layers/SUM/files     a lower directory for overlayfs, under its chain ID
//	layers/SUM/size.json
//	tmp/                 what is being written or removed
//
// Each of these appears whole, by a rename, and after all that it refers to. Readers therefore take no lock.
package images

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sys/filelock"
)

// ErrMissing says that the store has no image of that name.
var ErrMissing = errors.New("no such image")

// shortID is the fewest digits that stand for an ID, and as many as a list shows.
const shortID = 12

// Image is one in the store.
type Image struct {
	Name    string // in full, as in docker.io/library/python:3.13-slim. It is "" for an image that has lost its last
	ID      string // the digest of its configuration
	Created time.Time
	Size    int64    // of its layers, unpacked
	Env     []string // NAME=VALUE
	Dir     string   // its working directory, or ""
	Layers  []string // directories for overlayfs, the lowest first. The store's owner owns every file in them

	store store
}

// Find gives an image by a name as users type it, or by its ID, of which 12 digits are enough. Found by ID, it has the first
// of its names. A name with no registry also stands for the one that Podman gives what it builds.
func Find(name string) (*Image, error) {
	s, err := locate()
	if err != nil {
		return nil, err
	}
	image, _, err := s.find(name)
	return image, err
}

// find also says whether what was typed is an ID.
func (s store) find(typed string) (image *Image, byID bool, err error) {
	mayBeID := len(sumOf(typed)) >= shortID && only(sumOf(typed), hexadecimal)
	name, err := ParseName(typed)
	if err == nil {
		var t tag
		err = read(s.tag(name.String()), &t)
		if local, ok := podmanName(typed); ok && errors.Is(err, fs.ErrNotExist) {
			err = read(s.tag(local.String()), &t)
		}
		if err == nil {
			image, err = s.image(t.Name, t.ID)
		}
	} else if mayBeID {
		err = fs.ErrNotExist
	}
	if mayBeID && errors.Is(err, fs.ErrNotExist) {
		image, err = s.findID(digestPrefix + sumOf(typed))
		byID = true
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = cmp.Or(s.checkFormat(), fmt.Errorf("%w: %s", ErrMissing, typed))
	}
	return image, byID, err
}

func (s store) findID(prefix string) (*Image, error) {
	ids, err := s.digests(idsDir)
	if err != nil {
		return nil, err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
	if len(ids) == 0 {
		return nil, fs.ErrNotExist
	} else if len(ids) > 1 {
		return nil, fmt.Errorf("the IDs of several images start with %s; give more digits", sumOf(prefix))
	}
	names, err := s.names()
	if err != nil {
		return nil, err
	}
	return s.image(append(names[ids[0]], "")[0], ids[0])
}

func (s store) image(name, id string) (*Image, error) {
	var r record
	if err := read(s.record(id), &r); err != nil {
		return nil, err
	}
	image := &Image{Name: name, ID: id, Created: r.Created, Size: r.Size, Env: r.Env, Dir: r.Dir, store: s}
	for _, chain := range r.Layers {
		image.Layers = append(image.Layers, s.files(chain))
	}
	return image, nil
}

// Hold keeps the layers on disk until release is called or the process ends, even if the image is removed.
// It fails with [ErrMissing] if they have gone.
func (i *Image) Hold() (release func(), err error) {
	name := i.store.record(i.ID)
	file, err := os.Open(name)
	if err == nil {
		// The collector removes a record while it has that record's lock.
		if err = filelock.TryShared(file); err == nil {
			err = isAt(file, name)
		}
		if err == nil {
			return func() { unlock(file) }, nil
		}
		unlock(file)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, filelock.ErrHeld) {
		err = fmt.Errorf("%w: %s", ErrMissing, cmp.Or(Short(i.Name), i.ID))
	}
	return nil, err
}

// List gives an Image for each name, sorted, and then those without one that are not yet collected.
func List() ([]*Image, error) {
	s, err := locate()
	if err != nil {
		return nil, err
	}
	if err := s.checkFormat(); err != nil {
		return nil, err
	}
	ids, err := s.digests(idsDir)
	if err != nil {
		return nil, err
	}
	names, err := s.names()
	if err != nil {
		return nil, err
	}
	var list []*Image
	for _, id := range ids {
		if names[id] == nil {
			names[id] = []string{""}
		}
		for _, name := range names[id] {
			if image, err := s.image(name, id); err == nil {
				list = append(list, image)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	const last = "\xff"
	slices.SortStableFunc(list, func(a, b *Image) int {
		return strings.Compare(cmp.Or(Short(a.Name), last), cmp.Or(Short(b.Name), last))
	})
	return list, nil
}
