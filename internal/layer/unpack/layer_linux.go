package unpack

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Layer unpacks a plain tar file into dir, which is empty and which nobody else writes. The lowers are the directories
// that it gave for the layers beneath, the lowest first. It stops reading at the archive's end mark.
func Layer(ctx context.Context, archive io.Reader, dir string, lowers []string, limit Size) (Size, error) {
	u := &unpacker{meter: meter{limit: limit}, dir: dir, currentFD: -1, buffer: make([]byte, 128<<10)}
	u.root, u.marked = &directory{made: true, mode: 0o755}, map[*directory]bool{}
	var roots []int
	defer func() { fds.CloseAll(append(roots, u.currentFD)...) }()
	for _, name := range append(slices.Clone(lowers), dir) {
		fd, err := unix.Open(name, directoryFlags, 0)
		if err != nil {
			return Size{}, &os.PathError{Op: "open", Path: name, Err: err}
		}
		roots = slices.Insert(roots, 0, fd)
	}
	u.upper, u.root.lowers = roots[0], roots[1:]

	entries := tar.NewReader(archive)
	for ctx.Err() == nil {
		header, err := entries.Next()
		if err == io.EOF {
			return u.used, u.end()
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return Size{}, err
		}
		if err := u.entry(ctx, header, entries); err != nil {
			return Size{}, fmt.Errorf("%q: %w", advice.Clip(header.Name, 200), err)
		}
	}
	return Size{}, context.Cause(ctx)
}

type unpacker struct {
	view
	meter
	dir       string
	current   *directory // the last that was written in, which the next entry mostly shares
	currentFD int
	buffer    []byte
	marked    map[*directory]bool // those with whiteouts or an opaque mark
}

// split cleans a name in a tar file. An absolute one starts at the image's root.
func split(name string) (dir, base string, err error) {
	name = path.Clean(strings.TrimLeft(name, "/"))
	if name == ".." || strings.HasPrefix(name, "../") {
		return "", "", errors.New("it leads out of the image")
	}
	if len(name) > maxPath {
		return "", "", errTooDeep()
	}
	dir, base = path.Split(name)
	return dir, base, nil
}

func (u *unpacker) entry(ctx context.Context, header *tar.Header, content io.Reader) error {
	var size int64
	if isRegular(header) {
		size = header.Size
	}
	if err := u.add(size); err != nil || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	dir, name, err := split(header.Name)
	switch {
	case err != nil:
		return err
	case name == "." && header.Typeflag == tar.TypeDir:
		u.root.modified = timeOf(header) // its mode stays, so that no image is closed to its guest
		return nil
	case name == ".":
		return errors.New("the root must be a directory")
	case strings.HasPrefix(dir, metaPrefix): // what aufs kept for itself
		return nil
	case strings.HasPrefix(name, whiteoutPrefix):
		return u.whiteout(dir, name)
	}
	parent, err := u.resolve(dir, toCreate)
	if err != nil {
		return err
	}
	if len(parent.path(name)) > maxPath {
		return errTooDeep()
	}
	switch {
	case isRegular(header):
		return u.regular(parent, name, header, Bound(ctx, content, size))
	case header.Typeflag == tar.TypeDir:
		return u.directory(parent, name, header)
	case header.Typeflag == tar.TypeSymlink:
		return u.symlink(parent, name, header)
	case header.Typeflag == tar.TypeLink:
		return u.link(parent, name, header.Linkname)
	case header.Typeflag == tar.TypeChar, header.Typeflag == tar.TypeBlock, header.Typeflag == tar.TypeFifo:
		return u.omit(parent, name)
	}
	return fmt.Errorf("it has the unknown type %q", header.Typeflag)
}

func isRegular(header *tar.Header) bool {
	return header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse || header.Typeflag == tar.TypeCont
}

func (u *unpacker) whiteout(dir, mark string) error {
	name := strings.TrimPrefix(mark, whiteoutPrefix)
	if name == "" || name == "." || name == ".." {
		return errors.New("it is a whiteout of no name")
	}
	d, err := u.resolve(dir, toRemove)
	if d == nil || mark != opaqueMark && strings.HasPrefix(mark, metaPrefix) {
		return err
	}
	u.marked[d] = true
	switch {
	case mark != opaqueMark:
		d.remove(name)
	case d == u.root:
		return u.emptyRoot()
	default:
		d.detach()
	}
	return nil
}

// emptyRoot removes each name by itself, since overlayfs takes no root for opaque.
func (u *unpacker) emptyRoot() error {
	if u.root.opaque {
		return nil
	}
	u.root.opaque = true
	for _, root := range u.root.lowers {
		fd, err := openIn(root, u.root)
		if err != nil {
			return err
		}
		dir := os.NewFile(uintptr(fd), "/")
		names, err := dir.Readdirnames(0)
		if err := errors.Join(err, dir.Close()); err != nil {
			return err
		}
		for _, name := range names {
			u.root.remove(name)
		}
	}
	return nil
}
