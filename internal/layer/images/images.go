// Package images is the store of images: their names, their settings, and their layers, unpacked and shared. It knows
// no registry, and costs nothing at start-up.
package images

import (
	"context"
	"errors"
	"io"
	"time"
)

// ErrMissing says that the store has no image of that name.
var ErrMissing = errors.New("no such image")

// Image is one in the store.
type Image struct {
	Name    string // in full, as in docker.io/library/python:3.13-slim
	ID      string // the digest of its configuration
	Created time.Time
	Size    int64    // of its layers, unpacked
	Env     []string // NAME=VALUE
	Dir     string   // its working directory, or ""
	Layers  []string // directories for overlayfs, the lowest first. The store's owner owns every file in them
}

// Find gives an image by a name as users type it, or by its ID.
func Find(name string) (*Image, error) { return nil, ErrMissing }

// Hold keeps the layers on disk until release is called or the process ends, even if the image is removed.
// It fails with [ErrMissing] if they have gone.
func (i *Image) Hold() (release func(), err error) { return nil, ErrMissing }

// Source is an image on its way into the store.
type Source struct {
	Names  []string
	Config []byte // as the image has it. Its diff_ids say what each layer must unpack to
	// Open gives the tar file of a layer, which may be compressed. It is called only for those that the store
	// lacks, perhaps for several at once.
	Open func(ctx context.Context, index int) (io.ReadCloser, error)
}

// Add unpacks an image. After an error the store is sound, and keeps the layers that were complete.
func Add(ctx context.Context, source Source) (*Image, error) { return nil, errors.ErrUnsupported }
