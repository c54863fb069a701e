//go:build linux

package agent

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/draft"
	"github.com/hutch-sandbox/hutch/internal/agent/tree"
)

// staleDraft is the age at which a named draft is nobody's. Machines share a workspace and no lock is seen by all
// of them, but a living agent has given up its own draft well before.
const staleDraft = transferIdle + 5*time.Minute

type upload struct {
	*draft.File
	claim *claim
}

func (u upload) close() {
	u.Close()
	u.claim.release()
}

// upload stores one part of a file, and with the last part puts it in place. After an error nothing is kept.
func (f *files) upload(at place, q *query, body []byte) (any, error) {
	id, offset := transferID(q.Get("upload"), at), q.count("offset", 0)
	if q.Get("abort") == "true" {
		f.uploads.abort(id)
		return struct{}{}, nil
	}
	return struct{}{}, f.uploads.with(id, offset == 0, func(s *slot) error {
		if offset == 0 {
			s.end()
			file, err := f.beginUpload(at)
			if err != nil {
				return err
			}
			s.transfer = file
		}
		file := s.transfer.(upload)
		err := file.claim.grow(offset + int64(len(body)))
		if err == nil {
			err = file.Write(body, offset)
		}
		if err == nil && q.Get("more") == "true" {
			return nil
		}
		defer s.end()
		if err != nil {
			return err
		}
		return file.Commit(q.Get("executable") == "true")
	})
}

func (f *files) beginUpload(at place) (u upload, err error) {
	if f.room != nil && at.top == f.dir {
		if u.claim, err = f.room.claim(at.name); err != nil {
			return u, err
		}
	}
	if u.File, err = draft.New(at.root, at.name); err != nil {
		u.claim.release()
	}
	return u, err
}

// tidy clears away what dead clients and earlier agents have left, until ctx is done.
func (f *files) tidy(ctx context.Context) {
	var drafts []string
	_ = f.view.As(func() { drafts = f.findDrafts(ctx) })
	for {
		_ = f.view.As(func() {
			drafts = slices.DeleteFunc(drafts, f.removeIfStale)
			f.uploads.expire(transferIdle)
			f.downloads.expire(transferIdle)
		})
		select {
		case <-time.After(time.Minute):
		case <-ctx.Done():
			return
		}
	}
}

// findDrafts gives the named drafts in the directories that can be written.
func (f *files) findDrafts(ctx context.Context) (names []string) {
	writable := slices.DeleteFunc(slices.Collect(maps.Keys(f.roots)), func(name string) bool { return tree.ReadOnly(f.view.Open, name) })
	for _, top := range outermost(writable) {
		names = append(names, tree.Find(ctx, f.view.Open, top, draft.IsName)...)
	}
	return names
}

// removeIfStale reports false if the draft may still be in use.
func (f *files) removeIfStale(name string) (settled bool) {
	at := f.locate(name)
	info, err := at.root.Lstat(at.name)
	switch {
	case err != nil || !info.Mode().IsRegular():
	case time.Since(info.ModTime()) < staleDraft:
		return false
	default:
		_ = at.root.Remove(at.name)
	}
	return true
}
