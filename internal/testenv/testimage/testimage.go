// Package testimage makes layers and images for tests, and puts them in a test's store or in files as `docker save` would.
package testimage

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// Path is the variable that Docker gives its images.
const Path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Entry is one in a layer's tar file. A whiteout is a File whose name starts with ".wh.".
type Entry struct {
	tar.Header
	Content string
}

// File gives a regular file.
func File(name, content string) Entry {
	return Entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}, content}
}

// Dir gives a directory.
func Dir(name string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755}}
}

// Symlink gives a symbolic link.
func Symlink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}}
}

// Link gives a hard link.
func Link(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target, Mode: 0o644}}
}

// WithMode gives e with other permissions, such as 0o4755.
func (e Entry) WithMode(mode int64) Entry {
	e.Mode = mode
	return e
}

// Layer gives a plain tar file of the entries.
func Layer(t testing.TB, entries ...Entry) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, entry := range entries {
		if entry.ModTime.IsZero() {
			entry.ModTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		}
		testenv.Check(t, archive.WriteHeader(&entry.Header))
		_, err := io.WriteString(archive, entry.Content)
		testenv.Check(t, err)
	}
	testenv.Check(t, archive.Close())
	return out.Bytes()
}

// Image is one for this host's platform.
type Image struct {
	Env    []string
	Dir    string
	Layers [][]byte // plain tar files, the lowest first
}

// With gives the image with one more layer.
func (i Image) With(t testing.TB, entries ...Entry) Image {
	t.Helper()
	i.Layers = append(slices.Clip(i.Layers), Layer(t, entries...))
	return i
}

// Config gives the image's configuration.
func (i Image) Config() []byte {
	var digests []string
	for _, content := range i.Layers {
		digests = append(digests, images.Digest(content))
	}
	config, _ := json.Marshal(map[string]any{
		"os": "linux", "architecture": runtime.GOARCH, "created": "2026-01-01T00:00:00Z",
		"config": map[string]any{"Env": i.Env, "WorkingDir": i.Dir, "Cmd": []string{"sh"}},
		"rootfs": map[string]any{"type": "layers", "diff_ids": digests},
	})
	return config
}

// Source gives what [images.Add] takes.
func (i Image) Source(names ...string) images.Source {
	open := func(_ context.Context, index int) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(i.Layers[index])), nil
	}
	return images.Source{Names: names, Config: i.Config(), Open: open, Local: true, Volatile: true}
}

// Add puts the image in the store that HUTCH_STORE names. It refuses to use the user's own.
func (i Image) Add(t testing.TB, name string) *images.Image {
	t.Helper()
	return i.AddTo(t, os.Getenv(layer.Variable), name)
}

// AddTo puts the image in a store, for a parallel test that passes HUTCH_STORE to a child.
func (i Image) AddTo(t testing.TB, store, name string) *images.Image {
	t.Helper()
	if store == "" {
		t.Fatal("the test has no store of its own: call testimage.Store")
	}
	source := i.Source(name)
	source.Store = store
	image, err := images.Add(t.Context(), source)
	testenv.Check(t, err)
	return image
}

// Save writes the image to a temporary file, as `docker save` did before version 25.
func (i Image) Save(t testing.TB, names ...string) string {
	t.Helper()
	config := i.Config()
	entries := []Entry{File(images.Digest(config)[len("sha256:"):]+".json", string(config))}
	var layers []string
	for _, content := range i.Layers {
		name := images.Digest(content)[len("sha256:"):] + "/layer.tar"
		layers, entries = append(layers, name), append(entries, File(name, string(content)))
	}
	manifest, err := json.Marshal([]map[string]any{{"Config": entries[0].Name, "RepoTags": names, "Layers": layers}})
	file := filepath.Join(t.TempDir(), "image.tar")
	testenv.Check(t, err, os.WriteFile(file, Layer(t, append(entries, File("manifest.json", string(manifest)))...), 0o644))
	return file
}

// Store gives the test an empty store, by HUTCH_STORE. Such a test cannot be parallel.
func Store(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "store")
	t.Setenv(layer.Variable, dir)
	return dir
}
