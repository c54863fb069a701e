package resource

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/hutch-sandbox/hutch/plugin/internal/fault"
	"github.com/hutch-sandbox/hutch/plugin/internal/files"
)

const (
	maxDirectory = 32 << 20 // bytes read of a zip file, all of which archive/zip keeps
	maxInflated  = 4 << 30  // of a tar.gz file, which cannot be listed without inflating it
)

type entry struct {
	Name        string `json:"name"`
	SizeBytes   int64  `json:"sizeBytes"`
	IsDirectory bool   `json:"isDirectory"`
}

func (f *Folder) listContainer(ctx context.Context, name string) ([]entry, error) {
	file, size, err := files.Open(f.root, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	entries, err := list(ctx, io.NewSectionReader(file, 0, size))
	if _, coded := errors.AsType[*fault.Error](err); err != nil && !coded {
		return nil, fault.New(fault.Invalid, "%q is not a whole zip, tar or tar.gz file", name)
	}
	return entries, err
}

// list tells the format by the content. A tar file is tried first, since one that ends with a zip file
// looks like that.
func list(ctx context.Context, file *io.SectionReader) ([]entry, error) {
	var magic [2]byte
	if _, err := file.ReadAt(magic[:], 0); err != nil {
		return nil, err
	}
	if bytes.Equal(magic[:], []byte{0x1f, 0x8b}) {
		inflated, err := gzip.NewReader(files.Until(ctx, file))
		if err != nil {
			return nil, err
		}
		limited := &io.LimitedReader{R: inflated, N: maxInflated}
		entries, err := listTar(ctx, limited)
		if limited.N == 0 {
			return nil, fault.New(fault.Limit, "the archive inflates to more than %d bytes", int64(maxInflated))
		}
		return entries, err
	}
	if entries, err := listTar(ctx, file); err == nil || entries != nil {
		return entries, err
	}
	return listZip(ctx, file)
}

// listTar gives, with an error, the entries that came before it.
func listTar(ctx context.Context, file io.Reader) (entries []entry, _ error) {
	var spent budget
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if err == io.EOF {
			return entries, nil
		}
		if err == nil || errors.Is(err, tar.ErrInsecurePath) {
			err = spent.spend(ctx, header.Name)
		}
		if err != nil {
			return entries, err
		}
		if header.Typeflag != tar.TypeXGlobalHeader {
			// The name may be a small part of a large header, which must not be kept.
			entries = append(entries, entry{strings.Clone(header.Name), max(header.Size, 0), header.Typeflag == tar.TypeDir})
		}
	}
}

func listZip(ctx context.Context, file *io.SectionReader) (entries []entry, _ error) {
	archive, err := zip.NewReader(&rationed{file, maxDirectory}, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	var spent budget
	for _, member := range archive.File {
		if err := spent.spend(ctx, member.Name); err != nil {
			return nil, err
		}
		entries = append(entries, entry{member.Name, int64(min(member.UncompressedSize64, 1<<53)), member.Mode().IsDir()})
	}
	return entries, nil
}

// rationed fails once so many bytes have been read.
type rationed struct {
	file io.ReaderAt
	left int
}

func (r *rationed) ReadAt(data []byte, offset int64) (int, error) {
	r.left -= len(data)
	if r.left < 0 {
		return 0, errTooMany()
	}
	return r.file.ReadAt(data, offset)
}
