// Package archive loads images from files: those of `docker save`, old and new, and OCI layouts. Each may be a tar
// file, plain or compressed, or a folder. A stranger made it, so its names lead nowhere else and its digests are checked.
package archive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// maxImages is the most names, and the most manifests and indexes, in one archive.
const maxImages = 1000

// Load adds the images of a file or folder to the store, and gives one for each name. If name is not "", the archive
// must hold one image, which gets that name in place of its own. After an error it gives those that were added before.
func Load(ctx context.Context, path, name string) ([]*images.Image, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		root, err := os.OpenRoot(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = root.Close() }()
		return loader{files: folder{root}, path: path, name: name}.load(ctx)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return loader{path: path, name: name}.read(ctx, file)
}

// Read is Load for a stream.
func Read(ctx context.Context, stream io.Reader, name string) ([]*images.Image, error) {
	return loader{name: name}.read(ctx, stream)
}

// files is an archive's content.
type files interface {
	// open gives a regular file. It follows links only within the archive.
	open(name string) (io.ReadCloser, error)
}

type loader struct {
	files
	path string // or "", for a stream
	name string // the caller's choice, or ""
}

// image is one in an archive.
type image struct {
	names  []string
	config blob
	layers []blob
}

func (l loader) read(ctx context.Context, stream io.Reader) ([]*images.Image, error) {
	if l.name != "" { // before a stream is used up
		if _, err := images.ParseName(l.name); err != nil {
			return nil, err
		}
	}
	limit, err := images.Limit()
	if err != nil {
		return nil, err
	}
	content, err := openTar(ctx, stream, limit)
	if err != nil {
		return nil, l.failure(images.Explain(err, limit))
	}
	defer content.close()
	l.files = content
	return l.load(ctx)
}

func (l loader) failure(err error) error {
	return fmt.Errorf("load %s: %w", cmp.Or(l.path, "the archive"), err)
}

func (l loader) load(ctx context.Context) ([]*images.Image, error) {
	found, err := l.find()
	if err == nil {
		found, err = l.named(found)
	}
	if err != nil {
		return nil, l.failure(err)
	}
	var added []*images.Image
	for _, image := range found {
		stored, err := l.add(ctx, image)
		if err != nil {
			return added, l.failure(err)
		}
		for _, name := range image.names {
			named := *stored
			named.Name = name
			added = append(added, &named)
		}
	}
	return added, nil
}

// find prefers Docker's list where there are both. That has the names, and only the platform whose layers were saved.
func (l loader) find() ([]image, error) {
	var saved []savedImage
	err := l.decode(blob{name: "manifest.json"}, &saved)
	mistyped, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return fromDocker(saved), nil
	case mistyped != nil && mistyped.Field == "":
		return nil, advice.Remarkf("", "its manifest.json is no list of images, so it may be in Podman's format docker-dir").
			With(advice.Do("save it as docker-archive, oci-archive or oci-dir"))
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	var top document
	if err := l.decode(blob{name: "index.json"}, &top); errors.Is(err, fs.ErrNotExist) {
		return nil, errNoArchive()
	} else if err != nil {
		return nil, err
	}
	return l.fromLayout(top)
}

func errNoArchive() error {
	return advice.Remarkf("", "it is no archive of images: it has neither manifest.json nor index.json").
		With(advice.Do("make one with `docker save`, not `docker export`, or give an OCI layout"))
}

// named settles every name in full before anything is added, and leaves each image in the list once.
func (l loader) named(found []image) ([]image, error) {
	var distinct []image
	for _, next := range found[:min(len(found), maxImages+1)] {
		if i := slices.IndexFunc(distinct, func(known image) bool { return known.config == next.config }); i >= 0 {
			distinct[i].names = append(distinct[i].names, next.names...)
		} else {
			distinct = append(distinct, next)
		}
	}
	switch {
	case len(distinct) == 0:
		return nil, errors.New("it holds no image")
	case l.name != "" && len(distinct) > 1:
		return nil, advice.Remarkf("", "it holds %d images, which cannot share a name", len(distinct)).With(advice.Do("load it without one"))
	case l.name != "":
		distinct[0].names = []string{l.name}
	}
	count := 0
	for i, image := range distinct {
		if len(image.names) == 0 {
			return nil, advice.Remarkf("", "an image in it has no name").With(advice.Do("give it one, or save it by its name and not by its ID"))
		}
		if count += len(image.names); max(count, len(found)) > maxImages {
			return nil, fmt.Errorf("it has more than %d images or names", maxImages)
		}
		distinct[i].names = nil
		for _, typed := range image.names {
			name, err := images.ParseName(typed)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(distinct[i].names, name.String()) {
				distinct[i].names = append(distinct[i].names, name.String())
			}
		}
	}
	return distinct, nil
}

// repository gives the file's name without its extensions, for a layout that has only tags. It is "" if that is no name.
func (l loader) repository() string {
	absolute, err := filepath.Abs(l.path)
	if err != nil || l.path == "" {
		return ""
	}
	base, _, _ := strings.Cut(strings.ToLower(filepath.Base(absolute)), ".")
	if _, err := images.ParseName(base + ":tag"); err != nil {
		return ""
	}
	return base
}

func (l loader) add(ctx context.Context, from image) (*images.Image, error) {
	config, err := l.content(from.config)
	if err != nil {
		return nil, err
	}
	open := func(_ context.Context, index int) (io.ReadCloser, error) {
		if index >= len(from.layers) {
			return nil, errors.New("the manifest lacks it")
		}
		return l.blob(from.layers[index])
	}
	return images.Add(ctx, images.Source{Names: from.names, Config: config, Open: open, Local: true})
}
