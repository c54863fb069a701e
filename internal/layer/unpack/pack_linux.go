package unpack

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Pack writes an upper directory of overlayfs's as a layer's tar file, without the files for whose relative paths omit is true.
// It follows no link, and leaves out sockets and FIFOs. Nothing may be writing in the directory.
func Pack(ctx context.Context, out io.Writer, upper string, omit func(string) bool, limit Size) (Size, error) {
	dir, err := layer.OpenDir(upper)
	if err != nil {
		return Size{}, err
	}
	defer dir.Close()
	p := &packer{meter: meter{limit: limit}, ctx: ctx, archive: tar.NewWriter(out), omit: omit, linked: map[uint64]string{}}
	if err := p.children(dir, ""); err != nil {
		return Size{}, err
	}
	return p.used, p.archive.Close()
}

type packer struct {
	meter
	ctx     context.Context
	archive *tar.Writer
	omit    func(string) bool
	linked  map[uint64]string // the first path of each inode that has several
}

func (p *packer) children(dir *layer.Dir, prefix string) error {
	names, err := dir.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if p.ctx.Err() != nil {
			return context.Cause(p.ctx)
		}
		if p.omit(prefix + name) {
			continue
		}
		child, err := p.entry(dir, prefix+name)
		if err != nil {
			return fmt.Errorf("%q: %w", advice.Clip("/"+prefix+name, 200), err)
		}
		if child != nil {
			err := p.children(child, prefix+name+"/")
			child.Close()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// entry writes one file of dir. If that is a directory, it gives it open.
func (p *packer) entry(dir *layer.Dir, relative string) (*layer.Dir, error) {
	prefix, name := path.Split(relative)
	if strings.HasPrefix(name, whiteoutPrefix) {
		return nil, advice.Remarkf("", "no image can hold a name that starts with %q", whiteoutPrefix).With(advice.Do("rename it in another run"))
	}
	if len(relative) > maxPath || strings.Count(relative, "/") > maxDepth {
		return nil, errTooDeep()
	}
	var stat unix.Stat_t
	if err := unix.Fstatat(dir.FD, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return nil, err
	}
	header := &tar.Header{Name: relative, Mode: int64(stat.Mode & (unix.S_ISVTX | 0o777)), ModTime: time.Unix(stat.Mtim.Unix()).Truncate(time.Second)}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return p.directory(dir, name, header)
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir.FD, name, target)
		if err != nil {
			return nil, err
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, string(target[:n])
		return nil, p.write(header)
	case unix.S_IFREG:
		return nil, p.regular(dir, name, header, &stat)
	}
	// A whiteout, or a special file, which is left out but has still replaced what had its name.
	return nil, p.mark(prefix + whiteoutPrefix + name)
}

func (p *packer) directory(parent *layer.Dir, name string, header *tar.Header) (*layer.Dir, error) {
	dir, err := parent.Enter(name)
	if err != nil {
		return nil, err
	}
	header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	if err = p.write(header); err == nil && layer.IsOpaque(dir.FD) {
		err = p.mark(header.Name + opaqueMark)
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

func (p *packer) regular(dir *layer.Dir, name string, header *tar.Header, stat *unix.Stat_t) error {
	if first, ok := p.linked[stat.Ino]; ok {
		header.Typeflag, header.Linkname = tar.TypeLink, first
		return p.write(header)
	}
	if stat.Nlink > 1 {
		p.linked[stat.Ino] = header.Name
	}
	header.Typeflag, header.Size = tar.TypeReg, stat.Size
	if err := p.write(header); err != nil {
		return err
	}
	file, err := dir.Open(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(p.archive, Bound(p.ctx, file, stat.Size))
	return errors.Join(err, file.Close())
}

func (p *packer) mark(name string) error {
	return p.write(&tar.Header{Typeflag: tar.TypeReg, Name: name})
}

func (p *packer) write(header *tar.Header) error {
	if err := p.add(header.Size); err != nil {
		return err
	}
	return p.archive.WriteHeader(header)
}
