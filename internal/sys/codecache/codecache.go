// Package codecache keeps the CLI's compiled scripts on disk. An entry is bytecode that a later sandbox will run
// with that run's secrets, so no guest may write here: package survey keeps the folder read-only in every grant.
package codecache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Variable names another folder for the cache, or is "off".
const Variable = "HUTCH_CACHE"

// The most that the cache holds.
const (
	maxBytes   = 256 << 20
	maxEntries = 1000
)

// suffix marks the cache's own files, since it may be given a folder that has others.
const suffix = ".hutch-script"

// Dirs lists the folders that this user's hutch may use as its cache, whether or not they exist. The first is the one to use.
func Dirs() []string {
	if chosen := os.Getenv(Variable); filepath.IsAbs(chosen) {
		return []string{filepath.Clean(chosen), defaultDir()}
	}
	return []string{defaultDir()}
}

// A Cache is a folder of entries. Its methods fail quietly, since compiling again is always possible.
type Cache struct{ dir string }

// Open gives the user's cache, or nil if that is turned off.
func Open() (*Cache, error) {
	switch chosen := os.Getenv(Variable); {
	case chosen == "off":
		return nil, nil
	case chosen != "" && !filepath.IsAbs(chosen):
		return nil, fmt.Errorf("%s must be an absolute path, or off, and is %.80q", Variable, chosen)
	}
	return &Cache{Dirs()[0]}, nil
}

// file names the entry for a key. Only the very binary that made an entry can read it, so that is part of the name.
func (c *Cache) file(key []byte) (name string, ok bool) {
	self, err := os.Executable()
	if err != nil {
		return "", false
	}
	binary, err := os.Stat(self)
	if err != nil || !isPrivate(c.dir) {
		return "", false
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d\x00%d\x00%s", self, binary.Size(), binary.ModTime().UnixNano(), key))
	return filepath.Join(c.dir, hex.EncodeToString(sum[:])+suffix), true
}

// Get gives what was put under a key, or nil. The guest finds out whether it is damaged.
func (c *Cache) Get(key []byte) []byte {
	name, ok := c.file(key)
	if !ok {
		return nil
	}
	data, _ := os.ReadFile(name)
	_ = os.Chtimes(name, time.Time{}, time.Now())
	return data
}

// Put stores an entry, and removes those that were used longest ago if there are too many.
func (c *Cache) Put(key, data []byte) {
	_ = os.MkdirAll(c.dir, 0o700)
	name, ok := c.file(key)
	if !ok {
		return
	}
	draft, err := os.CreateTemp(c.dir, "*"+suffix)
	if err != nil {
		return
	}
	_, err = draft.Write(data)
	if closeErr := draft.Close(); err != nil || closeErr != nil || os.Rename(draft.Name(), name) != nil {
		_ = os.Remove(draft.Name())
	}
	c.trim(maxEntries, maxBytes)
}

func (c *Cache) trim(entries int, bytes int64) {
	listing, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range listing {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, file := range files {
		bytes -= file.Size()
		if i >= entries || bytes < 0 {
			_ = os.Remove(filepath.Join(c.dir, file.Name()))
		}
	}
}

type contextKey struct{}

// With gives a context under which package script uses a cache.
func With(ctx context.Context, cache *Cache) context.Context {
	return context.WithValue(ctx, contextKey{}, cache)
}

// From undoes [With]. For any other context it gives nil.
func From(ctx context.Context) *Cache {
	cache, _ := ctx.Value(contextKey{}).(*Cache)
	return cache
}
