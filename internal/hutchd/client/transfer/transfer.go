// Package transfer copies files and directories between this host and hutchd's machines, by the rules of cp -R.
//
// Either end may be hostile: a machine chooses what it lists, and its commands may write in a directory of this host's.
// So only a path that the user gave is followed through links. Beneath it, links and special files are skipped, and no
// name leads out of the directory that is copied, or copied to.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hutch-sandbox/hutch/internal/hutchd/client"
)

const (
	// maxDepth ends a tree that a machine makes up as it is read.
	maxDepth = 128
	// atOnce is how many files are on their way.
	atOnce = 4
)

// entry describes a file. Only the type in its mode counts.
type entry struct {
	name string
	mode fs.FileMode
}

// content is a file that is being read.
type content struct {
	io.ReadCloser
	executable bool
}

// files can be read and written by name.
type files interface {
	read(ctx context.Context, name string) (content, error)
	// write makes or replaces a file, which appears whole or not at all.
	write(ctx context.Context, name string, from content) error
}

// A host has files: it is this one, or a machine. Its paths are as the user gives them.
type host interface {
	files
	// stat follows links. Its error is [fs.ErrNotExist] for a missing file, and the entry's name is the path's last element.
	stat(ctx context.Context, path string) (entry, error)
	// within gives what lies beneath a directory.
	within(dir string) (tree, error)
	// parent gives the directory of a path that may not exist, and the name in it.
	parent(path string) (dir, name string)
}

// A tree has the files beneath a directory, by relative names with slashes. It follows no link.
type tree interface {
	files
	list(ctx context.Context, dir string) iter.Seq2[entry, error]
	// makeDir succeeds if there is one already.
	makeDir(ctx context.Context, name string) error
	io.Closer
}

// A Copier copies through one server.
type Copier struct {
	Server client.Server
	// Stdin and Stdout are what the path - stands for.
	Stdin  io.Reader
	Stdout io.Writer
	// Skipped is told of each file that is left out. A machine may have chosen the name.
	Skipped func(name, reason string)
}

// Copy copies a file, or a directory with all that it holds. If the destination is a directory the copy is made in it,
// under the source's name. A source that ends in a dot stands for the directory's contents. It stops at the first failure.
func (c Copier) Copy(ctx context.Context, from, to Location) error {
	switch {
	case from.Machine == "" && to.Machine == "":
		return errors.New("neither path is in a machine; write one as MACHINE:PATH")
	case from.Machine == to.Machine:
		return errors.New("both paths are in one machine; run cp there, with hutch shell")
	}
	source, destination := c.hostOf(from), c.hostOf(to)
	file, err := source.stat(ctx, from.Path)
	if err != nil {
		return err
	}
	present, err := destination.stat(ctx, to.Path)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !missing:
		return err
	case present.mode.IsDir() && from == stdio:
		return fmt.Errorf("%s is a directory; give standard input a file's name", to.Path)
	case present.mode.IsDir():
		return c.copyAs(ctx, source, from.Path, file, destination, to.Path)
	case file.mode.IsDir() && !missing:
		return fmt.Errorf("%s is a directory, and %s is not; for an archive, run tar with hutch shell", from.Path, to.Path)
	case file.mode.IsDir():
		dir, name := destination.parent(to.Path)
		return c.copyAs(ctx, source, from.Path, entry{name, file.mode}, destination, dir)
	case strings.HasSuffix(filepath.ToSlash(to.Path), "/"):
		return fmt.Errorf("%s is not a directory", to.Path)
	}
	return copyFile(ctx, source, from.Path, destination, to.Path)
}

func (c Copier) hostOf(at Location) host {
	switch {
	case at.Machine != "":
		return machine{server: c.Server, id: at.Machine}
	case at == stdio:
		return streams{in: c.Stdin, out: c.Stdout}
	}
	return local{}
}

// copyAs copies what is at from into the destination's directory dir, where it gets the entry's name.
func (c Copier) copyAs(ctx context.Context, source host, from string, as entry, destination host, dir string) error {
	target, err := destination.within(dir)
	if err != nil {
		return err
	}
	defer func() { _ = target.Close() }()
	if !as.mode.IsDir() {
		return copyFile(ctx, source, from, target, as.name)
	}
	origin, err := source.within(from)
	if err != nil {
		return err
	}
	defer func() { _ = origin.Close() }()
	if as.name == ".." || as.name == "/" {
		as.name = "."
	}
	w := &walk{from: origin, to: target, top: as.name, skipped: c.Skipped}
	w.copies, ctx = errgroup.WithContext(ctx)
	w.copies.SetLimit(1 + atOnce)
	w.copies.Go(func() error { return w.copyDir(ctx, ".", 0) })
	return w.copies.Wait()
}

func copyFile(ctx context.Context, source files, from string, destination files, to string) error {
	file, err := source.read(ctx, from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return destination.write(ctx, to, file)
}

// A walk copies one tree to the name top in another.
type walk struct {
	from, to tree
	top      string
	copies   *errgroup.Group
	skipped  func(name, reason string)
}

func (w *walk) copyDir(ctx context.Context, dir string, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("the directories are nested more than %d deep, at %.200s", maxDepth, dir)
	}
	if err := w.to.makeDir(ctx, path.Join(w.top, dir)); err != nil {
		return err
	}
	for file, err := range w.from.list(ctx, dir) {
		if err != nil {
			return err
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		name := strings.TrimPrefix(dir+"/"+file.name, "./") // not cleaned, since it has not been checked
		switch reason := whyNot(file); {
		case reason != "":
			w.skipped(name, reason)
		case file.mode.IsDir():
			if err := w.copyDir(ctx, name, depth+1); err != nil {
				return err
			}
		default:
			w.copies.Go(func() error { return copyFile(ctx, w.from, name, w.to, path.Join(w.top, name)) })
		}
	}
	return nil
}

// whyNot gives the reason to skip a directory's entry, or "".
func whyNot(file entry) string {
	_, unfit := filepath.Localize(file.name)
	switch {
	case unfit != nil || file.name == "." || strings.Contains(file.name, "/"):
		return "its name is not UTF-8, or cannot be a file's here"
	case file.mode&fs.ModeSymlink != 0:
		return "it is a symbolic link"
	case !file.mode.IsDir() && !file.mode.IsRegular():
		return "it is neither a file nor a directory"
	}
	return ""
}
