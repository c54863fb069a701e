//go:build linux

package agent

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/draft"
	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/internal/agent/tree"
)

// staleDraft is the age at which a named draft is nobody's. Machines share a workspace and no lock is seen by all
// of them, but a living agent has given up its own draft well before.
const staleDraft = transferIdle + 5*time.Minute

type upload struct{ *guestfs.Upload }

func (u upload) close() { u.Close() }

// upload stores one part of a file, and with the last part puts it in place. After an error nothing is kept.
func (f *files) upload(name string, q *query, body []byte) (any, error) {
	id, offset := transferID(q.Get("upload"), name), q.count("offset", 0)
	if q.Get("abort") == "true" {
		f.uploads.abort(id)
		return struct{}{}, nil
	}
	return struct{}{}, f.uploads.with(id, offset == 0, func(s *slot) error {
		if offset == 0 {
			s.end()
			file, err := f.beginUpload(name, q.Get("metadata"))
			if err != nil {
				return err
			}
			s.transfer = file
		}
		file := s.transfer.(upload)
		err := file.Write(body, offset)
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

// beginUpload takes the file's metadata as a JSON object, or empty.
func (f *files) beginUpload(name, encoded string) (upload, error) {
	var metadata map[string]string
	if encoded != "" && json.Unmarshal([]byte(encoded), &metadata) != nil {
		return upload{}, errors.New("metadata must be a JSON object of strings")
	}
	file, err := f.Upload(name, metadata)
	return upload{file}, err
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
	writable := slices.DeleteFunc(f.Stores(), func(name string) bool { return tree.ReadOnly(f.view.Open, name) })
	for _, top := range guestfs.Outermost(writable) {
		names = append(names, tree.Find(ctx, f.view.Open, top, draft.IsName)...)
	}
	return names
}

// removeIfStale reports false if the draft may still be in use.
func (f *files) removeIfStale(name string) (settled bool) {
	at, err := f.FindEntry(name)
	if err != nil {
		return true
	}
	defer at.Close()
	switch {
	case !at.Info().Mode().IsRegular():
	case time.Since(at.Info().ModTime()) < staleDraft:
		return false
	default:
		_ = at.Unlink()
	}
	return true
}
