// Package draft reviews, applies and discards what runs have written in a draft.
//
// A run that names a draft, in [github.com/hutch-sandbox/hutch.SessionOptions], leaves the host's files as they are.
// The draft stays in the user's store until it is applied or discarded. That is $HUTCH_STORE, or else
// ~/.local/share/hutch. Drafts need Linux.
//
// [List], [Changes] and [Diff] work while a run is using the draft. [Apply] and [Discard] then fail with [ErrBusy].
package draft

import (
	"context"
	"errors"
	"time"

	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
	"github.com/hutch-sandbox/hutch/internal/result"
)

// Errors to test for with [errors.Is].
var (
	ErrNotFound = drafts.ErrNotFound // the user has no draft of that name
	ErrBusy     = drafts.ErrBusy     // a run or a command has the draft
	ErrName     = drafts.ErrName     // no draft can have that name
)

// Change is a difference between a draft and the host's files. It is the same type as hutch.Change.
type Change = result.Change

// Info sums a draft up.
type Info struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created,omitzero"`
	Used    time.Time `json:"used,omitzero"` // when its last run began
	Running bool      `json:"running"`       // a run is using it now
	// Grants are the host's directories and files whose changes it holds.
	Grants []string `json:"grants"`
	// Image is the one that its runs were in, or "". What they changed there is not counted below.
	Image     string `json:"image,omitempty"`
	Added     int    `json:"added"`
	Modified  int    `json:"modified"`
	Deleted   int    `json:"deleted"`
	Conflicts int    `json:"conflicts"` // the changes at paths that the host has changed too
	Size      int64  `json:"size"`      // on disk, in bytes
	// Problem says why the draft could not be read, in which case other fields may be zero.
	Problem string `json:"problem,omitempty"`
}

// List gives the user's drafts, sorted by name.
func List(ctx context.Context) ([]Info, error) {
	names, err := drafts.Names()
	if err != nil {
		return nil, err
	}
	all := make([]Info, 0, len(names))
	for _, name := range names {
		info := Info{Name: name, Grants: []string{}}
		switch err := info.fill(ctx); {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, ErrNotFound):
			continue
		case err != nil:
			info.Problem = err.Error()
		}
		all = append(all, info)
	}
	return all, nil
}

func (info *Info) fill(ctx context.Context) error {
	d, err := drafts.Inspect(ctx, info.Name)
	if err != nil {
		return err
	}
	history := d.History()
	_, image := d.Root()
	info.Created, info.Used, info.Running, info.Image, info.Size = history.Created, history.Used, history.Running, image.Name, d.Size()
	for _, layer := range d.Layers() {
		info.Grants = append(info.Grants, layer.Name)
	}
	changes, err := d.Scan()
	for _, c := range drafts.Listed(changes) {
		info.count(c)
	}
	return err
}

func (info *Info) count(c drafts.Change) {
	switch c.Kind {
	case result.Added:
		info.Added++
	case result.Modified:
		info.Modified++
	case result.Deleted:
		info.Deleted++
	}
	if c.Conflict != "" {
		info.Conflicts++
	}
}

// Changes tells how a draft differs from the host's files, sorted by path.
func Changes(ctx context.Context, name string) ([]Change, error) {
	d, err := drafts.Inspect(ctx, name)
	if err != nil {
		return nil, err
	}
	return d.Changes()
}

// Discard removes a draft, and leaves the host's files as they are.
func Discard(ctx context.Context, name string) error { return drafts.Discard(ctx, name) }
