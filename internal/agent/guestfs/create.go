//go:build linux

package guestfs

import (
	"context"
	"net/http"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/draft"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

func (f *FS) makeDir(_ context.Context, in Path) (Entry, error) {
	at, err := f.resolve(in.Path, lookup{follow: true, create: true})
	if err != nil {
		return Entry{}, err
	}
	defer at.Close()
	switch {
	case at.node == nil:
		err = f.mkdir(at.dir, at.base, 0o755)
	case at.node.info.IsDir():
		err = unix.EEXIST
	default:
		err = rpc.Refuse(http.StatusBadRequest, "it exists, and is not a directory")
	}
	if err != nil {
		return Entry{}, err
	}
	return f.describeAt(at, in.Path)
}

func (f *FS) mkdir(dir *node, base string, mode uint32) error {
	return f.create(dir, func() error { return unix.Mkdirat(dir.fd(), base, mode) })
}

// create has work make an entry in dir, if there is room for one.
func (f *FS) create(dir *node, work func() error) error {
	claim, err := f.claim(dir)
	if err != nil {
		return err
	}
	defer claim.release()
	defer f.loosen(dir, mayChange)()
	return work()
}

// An Upload is the next content of a file, which appears whole or not at all. Its methods are for one goroutine at
// a time, within [FS.Do].
type Upload struct {
	at    *Place
	draft *draft.File
	claim *claim
}

// Upload begins one, and makes the directories above it. With [Config.Whole] it goes through a link to its target.
// Otherwise it replaces the link.
func (f *FS) Upload(name string, metadata map[string]string) (*Upload, error) {
	if err := checkMetadata(metadata); err != nil {
		return nil, err
	}
	at, err := f.resolve(name, lookup{follow: f.config.Whole, create: true})
	if err != nil {
		return nil, err
	}
	u := &Upload{at: at}
	if err = u.begin(); err == nil {
		err = writeMetadata(u.draft.SetAttribute, metadata)
	}
	if err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

func (u *Upload) begin() (err error) {
	f, at := u.at.fs, u.at
	switch {
	case at.node == nil:
	case at.node.info.IsDir():
		return unix.EISDIR
	case f.config.Whole && !at.node.info.Mode().IsRegular():
		return errNotRegular
	}
	if err := at.checkUnpinned(); err != nil {
		return err
	}
	if u.claim, err = f.claim(at.dir); err != nil {
		return err
	}
	defer f.loosen(at.dir, mayChange)()
	if u.draft, err = draft.New(at.dir.fd(), at.base); err != nil || at.node == nil || !at.node.isLink() {
		return err
	}
	if target, err := f.resolveReal(at.node.name, lookup{follow: true}); err == nil {
		defer target.Close()
		u.draft.Imitate(target.node.fd())
	}
	return nil
}

// Write stores data at offset, which must leave no hole.
func (u *Upload) Write(data []byte, offset int64) error {
	if err := u.claim.grow(offset + int64(len(data))); err != nil {
		return err
	}
	return u.draft.Write(data, offset)
}

// Commit is that of a [draft.File].
func (u *Upload) Commit(executable bool) error {
	defer u.at.fs.loosen(u.at.dir, mayChange)()
	return u.draft.Commit(executable)
}

// Close discards the upload, unless it was committed.
func (u *Upload) Close() {
	if u.draft != nil {
		restore := u.at.fs.loosen(u.at.dir, mayChange)
		u.draft.Close()
		restore()
	}
	u.claim.release()
	u.at.Close()
}
