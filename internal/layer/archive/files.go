package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/layer/unpack"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	maxMembers    = 100_000
	maxMemberName = 512 // bytes. No manifest needs a longer one, so those are passed over
	maxLinks      = 8
)

// folder is an archive that is not packed.
type folder struct{ root *os.Root }

func (f folder) open(name string) (io.ReadCloser, error) {
	file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO would wait
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, errors.New("it is no regular file")
	}
	return file, nil
}

// tarFile is an archive whose members are read where they lie. None is ever unpacked under its own name.
type tarFile struct {
	file      *os.File
	temporary bool
	members   map[string]member
}

type member struct {
	offset, size int64
	link         string // the member that it stands for. Docker links a layer that it has saved already
}

// openTar indexes a plain tar file. Any other stream is copied to the store's disk first, since manifests may come last.
func openTar(ctx context.Context, stream io.Reader, limit unpack.Size) (*tarFile, error) {
	if file, ok := stream.(*os.File); ok && isPlainTar(file) {
		t := &tarFile{file: file}
		return t, t.index(ctx)
	}
	plain, err := unpack.Decompress(unpack.Bound(ctx, stream, limit.Stream()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = plain.Close() }()
	file, err := images.TempFile(ctx)
	if err != nil {
		return nil, err
	}
	t := &tarFile{file: file, temporary: true}
	if _, err = io.Copy(file, unpack.Bound(ctx, plain, limit.Stream())); err == nil {
		err = t.index(ctx)
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func isPlainTar(file *os.File) bool {
	const magicOffset = 257
	var magic [5]byte
	if offset, err := file.Seek(0, io.SeekCurrent); err != nil || offset != 0 {
		return false
	}
	_, err := file.ReadAt(magic[:], magicOffset)
	return err == nil && string(magic[:]) == "ustar"
}

func (t *tarFile) index(ctx context.Context) error {
	info, err := t.file.Stat()
	if err != nil {
		return err
	}
	t.members = map[string]member{}
	whole := io.NewSectionReader(t.file, 0, info.Size())
	entries := tar.NewReader(whole)
	for count := 0; ctx.Err() == nil; count++ {
		header, err := entries.Next()
		switch {
		case err == io.EOF:
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return advice.Remarkf("", "it is no tar file, or is cut short: %w", err).With(advice.Do("make one with `docker save`"))
		case count == maxMembers:
			return fmt.Errorf("it has more than %d files", maxMembers)
		case len(header.Name)+len(header.Linkname) > maxMemberName:
			continue
		}
		name := path.Join("/", header.Name)
		switch header.Typeflag {
		case tar.TypeReg:
			offset, _ := whole.Seek(0, io.SeekCurrent)
			t.members[name] = member{offset: offset, size: header.Size}
		case tar.TypeSymlink:
			t.members[name] = member{link: path.Join(path.Dir(name), header.Linkname)}
		case tar.TypeLink:
			t.members[name] = member{link: path.Join("/", header.Linkname)}
		}
	}
	return context.Cause(ctx)
}

func (t *tarFile) open(name string) (io.ReadCloser, error) {
	name = path.Join("/", name)
	for range maxLinks {
		found, ok := t.members[name]
		if !ok {
			return nil, fs.ErrNotExist
		}
		if found.link == "" {
			return io.NopCloser(io.NewSectionReader(t.file, found.offset, found.size)), nil
		}
		name = found.link
	}
	return nil, errors.New("too many links")
}

func (t *tarFile) close() {
	if t.temporary {
		_ = t.file.Close()
	}
}
