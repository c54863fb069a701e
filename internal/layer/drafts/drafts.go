// Package drafts keeps what runs have written in place of the host's files, tells what they changed, and applies it.
// A guest has written a draft's layers, so nothing in them is trusted.
package drafts

import (
	"context"
	"errors"

	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/policy"
)

// Draft is a draft whose lock is held. Its methods are safe for concurrent use.
type Draft struct {
	Name string
	Dir  string // its folder in the store
}

// Use is what a sandbox wants of a draft.
type Use struct {
	Grants []Grant      // the outermost writable ones
	Files  policy.Files // by their real names. Applying goes by these for what is hidden and guarded
	Image  Image        // or the zero value
}

// Grant is a writable directory or regular file of the host's, by its real name.
type Grant struct {
	Name string
	File bool
}

// Image is the one that a draft's runs had as their root.
type Image struct{ Name, ID string }

// Layer holds the writes beneath one grant.
type Layer struct {
	Grant
	Upper string // overlayfs's upper directory; for a file, the draft's copy of it
	Work  string // an empty directory for overlayfs
}

// Begin makes a draft or continues it, for one sandbox.
func Begin(ctx context.Context, name string, use Use) (*Draft, error) {
	return nil, errors.ErrUnsupported
}

// Open opens a draft that exists, and that no sandbox is using.
func Open(ctx context.Context, name string) (*Draft, error) { return nil, errors.ErrUnsupported }

// Layers gives one for each grant that the draft has had.
func (d *Draft) Layers() []Layer { return nil }

// Root gives the layer over the draft's image, and that image. Both are zero if it has none.
func (d *Draft) Root() (Layer, Image) { return Layer{}, Image{} }

// Changes tells how the grants in the draft differ from the host's, sorted by path. It may be called while a sandbox runs.
func (d *Draft) Changes() ([]result.Change, error) { return nil, nil }

// Size measures what the layers take on disk.
func (d *Draft) Size() int64 { return 0 }

// Close gives the lock up. Nothing may write in the layers any more.
func (d *Draft) Close() {}
