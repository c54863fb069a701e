package images

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const version = 1

const (
	namesDir   = "names"
	idsDir     = "ids"
	configsDir = "configs"
	layersDir  = "layers"
	tmpDir     = "tmp"

	formatFile = "format"
	lockFile   = "lock"
	filesDir   = "files"
	sizeFile   = "size.json"
)

// format is the content of the file of that name, and the start of every record.
type format struct {
	Version int `json:"version"`
}

// tag gives an image a name.
type tag struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	ID      string `json:"id"`
}

// record is what a run needs of an image.
type record struct {
	Version int       `json:"version"`
	Created time.Time `json:"created,omitzero"`
	Size    int64     `json:"size"`
	Env     []string  `json:"env,omitempty"`
	Dir     string    `json:"dir,omitempty"`
	Layers  []string  `json:"layers"` // chain IDs, the lowest first
}

type stored interface{ sound() bool }

func (f *format) sound() bool { return f.Version == version }
func (t *tag) sound() bool    { return t.Version == version && IsDigest(t.ID) }
func (r *record) sound() bool {
	return r.Version == version && len(r.Layers) > 0 && !slices.ContainsFunc(r.Layers, func(chain string) bool { return !IsDigest(chain) })
}

func read(name string, into stored) error {
	content, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if json.Unmarshal(content, into) == nil && into.sound() {
		return nil
	}
	var f format
	if json.Unmarshal(content, &f) == nil && f.Version > version {
		return advice.Remarkf("", "%s has version %d of the format of images, and this hutch knows version %d", name, f.Version, version).
			With(advice.Do("upgrade hutch, or set " + layer.Variable + " to another folder"))
	}
	return advice.Remarkf("", "%s is damaged", name).With(advice.Do("delete it, and pull or load its image again"))
}

// store is the folder of images.
type store string

func locate() (store, error) {
	dir, err := layer.Store()
	return in(dir), err
}

func in(dir string) store { return store(filepath.Join(dir, "images")) }

func (s store) path(names ...string) string {
	return filepath.Join(string(s), filepath.Join(names...))
}

func (s store) tag(name string) string    { return s.path(namesDir, sumOf(Digest([]byte(name)))+".json") }
func (s store) record(id string) string   { return s.path(idsDir, sumOf(id)+".json") }
func (s store) config(id string) string   { return s.path(configsDir, sumOf(id)+".json") }
func (s store) layer(chain string) string { return s.path(layersDir, sumOf(chain)) }
func (s store) files(chain string) string { return s.path(layersDir, sumOf(chain), filesDir) }

// checkFormat passes a store that does not exist yet.
func (s store) checkFormat() error {
	if err := read(s.path(formatFile), &format{}); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// digests lists one of the store's folders, in order.
func (s store) digests(dir string) ([]string, error) {
	entries, err := os.ReadDir(s.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var digests []string
	for _, entry := range entries {
		if digest := digestPrefix + strings.TrimSuffix(entry.Name(), ".json"); IsDigest(digest) {
			digests = append(digests, digest)
		}
	}
	return digests, err
}

// names gives those of each ID, sorted.
func (s store) names() (map[string][]string, error) {
	digests, err := s.digests(namesDir)
	if err != nil {
		return nil, err
	}
	names := map[string][]string{}
	for _, digest := range digests {
		var t tag
		if err := read(s.path(namesDir, sumOf(digest)+".json"), &t); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		names[t.ID] = append(names[t.ID], t.Name)
		slices.Sort(names[t.ID])
	}
	return names, nil
}

// isAt fails with [fs.ErrNotExist] unless an open file still has its name.
func isAt(file *os.File, name string) error {
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	named, err := os.Lstat(name)
	if err == nil && !os.SameFile(opened, named) {
		return fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return err
}
