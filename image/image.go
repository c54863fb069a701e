// Package image manages the images that sandboxes can run in. It needs no daemon and no root, and works on Linux.
//
// A sandbox names its image in SessionOptions.Image, and pulls it if it is missing. So a program needs this package only
// to pull ahead or afresh, to load images from files, to make them of drafts, and to list and remove them.
//
// Images are kept for the user in $HUTCH_STORE, or else in ~/.local/share/hutch. Any number of goroutines and
// processes may use that store at once. Names follow Docker's rules, so python means docker.io/library/python:latest.
package image

import (
	"context"
	"io"
	"time"

	"github.com/hutch-sandbox/hutch/internal/layer/archive"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/layer/registry"
)

var (
	// ErrNotFound says that the store, or the registry, has no image of that name.
	ErrNotFound = images.ErrMissing
	// ErrDenied says that a registry wants a login, or refuses the user's. Many say so of a name that they lack, too.
	ErrDenied = registry.ErrDenied
)

// Image is one name in the store. Its Name is empty if it has lost its last, but a draft or a sandbox still uses it.
type Image struct {
	Name    string    `json:"name"`             // in full, as in docker.io/library/python:3.13-slim
	ID      string    `json:"id"`               // the digest of its configuration
	Created time.Time `json:"created,omitzero"` // when it was built, if it says
	Size    int64     `json:"size"`             // the bytes of its layers, unpacked. It may share them with other images
}

// Progress tells how far the download of one layer has come.
type Progress struct {
	Image       string // its name in full
	Layer       string // its digest
	Done, Total int64  // bytes, as the registry sends them
}

// PullOptions are those of [Pull].
type PullOptions struct {
	// Progress, if set, is called often for each layer that the store lacks, first with nothing done. The calls do not
	// overlap, and the download waits for them.
	Progress func(Progress)
}

// Pull asks the registry what name stands for now, and fetches the layers that the store lacks. It takes the image for
// this machine's platform, and uses the logins of Docker and Podman. After an error or a cancel the name stands for
// what it did before, and the next Pull goes on from the layers that were complete.
func Pull(ctx context.Context, name string, options PullOptions) (Image, error) {
	return one(registry.Pull(ctx, name, func(p registry.Progress) {
		if options.Progress != nil {
			options.Progress(Progress(p))
		}
	}))
}

// LoadOptions are those of [Load] and [LoadFrom].
type LoadOptions struct {
	// Name, if set, takes the place of the names in the file, which must then hold one image.
	Name string
}

// Load stores the images in a file from `docker save`, or in an OCI layout, under the names in it. The file may be
// compressed, and a layout may be a directory.
func Load(ctx context.Context, path string, options LoadOptions) ([]Image, error) {
	return several(archive.Load(ctx, path, options.Name))
}

// LoadFrom is like [Load], for a stream.
func LoadFrom(ctx context.Context, r io.Reader, options LoadOptions) ([]Image, error) {
	return several(archive.Read(ctx, r, options.Name))
}

// List gives the stored images, sorted by name.
func List(ctx context.Context) ([]Image, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return several(images.List())
}

// Remove takes a name out of the store, with the layers that nothing else needs. Given an ID, it takes all the
// names. Sandboxes that run in the image go on, but a draft's image is refused.
func Remove(ctx context.Context, name string) error { return images.Remove(ctx, name) }

// Commit stores under name the image of a draft, with all that the draft's runs have changed in it. What they wrote
// beneath their grants is left out. The draft stays as it is.
func Commit(ctx context.Context, draft, name string) (Image, error) {
	return one(images.Commit(ctx, draft, name))
}

func one(stored *images.Image, err error) (Image, error) {
	if err != nil {
		return Image{}, err
	}
	return public(stored), nil
}

func several(stored []*images.Image, err error) ([]Image, error) {
	if err != nil {
		return nil, err
	}
	all := make([]Image, len(stored))
	for i, image := range stored {
		all[i] = public(image)
	}
	return all, nil
}

func public(stored *images.Image) Image {
	return Image{Name: stored.Name, ID: stored.ID, Created: stored.Created, Size: stored.Size}
}
