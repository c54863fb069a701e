package transfer

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"path"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// A machine is a host, and with a directory also a tree.
type machine struct {
	server  client.Server
	id, dir string
}

// notFound is the server's word for [fs.ErrNotExist].
type notFound struct{ error }

func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

func (m machine) stat(ctx context.Context, name string) (entry, error) {
	file, err := client.Ask(ctx, m.server, func(c *api.Client) (wire.File, error) { return c.Stat(ctx, m.id, name) })
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusNotFound {
		err = notFound{err}
	}
	return entry{path.Base(name), modeOf(file)}, err // whatever the machine says its name is
}

func modeOf(file wire.File) fs.FileMode {
	switch file.Type {
	case "file":
		return 0
	case "directory":
		return fs.ModeDir
	case "symlink":
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}

func (m machine) parent(name string) (dir, base string) {
	name = path.Clean(name)
	return path.Dir(name), path.Base(name)
}

func (m machine) within(dir string) (tree, error) {
	m.dir = dir
	return m, nil
}

func (m machine) list(ctx context.Context, dir string) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for file, err := range m.server.Files(ctx, m.id, path.Join(m.dir, dir)) {
			if file.ExactName != nil {
				file.Name = string(file.ExactName)
			}
			if !yield(entry{file.Name, modeOf(file)}, err) {
				return
			}
		}
	}
}

func (m machine) read(ctx context.Context, name string) (content, error) {
	name = path.Join(m.dir, name)
	file, err := client.Ask(ctx, m.server, func(c *api.Client) (wire.File, error) { return c.Stat(ctx, m.id, name) })
	if err != nil {
		return content{}, err
	}
	r, w := io.Pipe()
	go func() { _ = w.CloseWithError(m.server.Download(ctx, m.id, name, w)) }()
	return content{r, file.Executable}, nil
}

func (m machine) write(ctx context.Context, name string, from content) error {
	if from.executable {
		return m.server.UploadExecutable(ctx, m.id, path.Join(m.dir, name), from)
	}
	return m.server.Upload(ctx, m.id, path.Join(m.dir, name), from)
}

func (m machine) makeDir(ctx context.Context, name string) error {
	return client.Do(ctx, m.server, func(c *api.Client) error { return c.MakeDir(ctx, m.id, path.Join(m.dir, name)) })
}

func (machine) Close() error { return nil }
