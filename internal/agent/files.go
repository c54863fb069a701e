//go:build linux

package agent

import (
	"errors"

	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// files serves the routes that carry files' content.
type files struct {
	*guestfs.FS
	view View

	uploads, downloads transfers
}

func openFiles(config Config) (*files, error) {
	opened, err := guestfs.New(guestfs.Config{View: config.View, Dir: config.Dir, Stores: config.Stores, Whole: config.Interactive, Room: config.Room})
	if err != nil {
		return nil, err
	}
	return &files{FS: opened, view: config.View}, nil
}

func (f *files) close() {
	_ = f.view.As(f.uploads.close)
	f.downloads.close()
	f.Close()
}

// A fileRoute acts on the file of that absolute name, with the commands' rights.
type fileRoute func(name string, q *query, body []byte) (any, error)

func (f *files) serve(route fileRoute, q *query, body []byte) (out any, _ *refusal) {
	q.count("offset", 0)
	if q.fault != nil {
		return nil, q.fault
	}
	err := f.Do(q.Get("path"), func() (err error) {
		out, err = route(f.Absolute(q.Get("path")), q, body)
		return err
	})
	if refused, ok := errors.AsType[*client.Error](err); ok {
		return nil, &refusal{refused.Status, refused.Message}
	}
	return out, nil
}
