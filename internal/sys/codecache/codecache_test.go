//go:build unix

package codecache

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestTheLeastUsedEntriesGo(t *testing.T) {
	cache := &Cache{filepath.Join(t.TempDir(), "cache")}
	for i, key := range []string{"a", "b", "c", "d"} {
		cache.Put([]byte(key), make([]byte, 100))
		name, _ := cache.file([]byte(key))
		testenv.Check(t, os.Chtimes(name, time.Time{}, time.Unix(int64(i), 0)))
	}
	stranger := filepath.Join(cache.dir, "notes.txt")
	testenv.Check(t, os.WriteFile(stranger, nil, 0o600))
	cache.Get([]byte("a"))
	cache.trim(3, 1000)
	cache.trim(9, 200)
	for key, want := range map[string]bool{"a": true, "b": false, "c": false, "d": true} {
		if got := cache.Get([]byte(key)) != nil; got != want {
			t.Errorf("%s is kept: %v", key, got)
		}
	}
	_, err := os.Stat(stranger)
	testenv.Check(t, err)
}

func TestWhatCannotBeTrustedIsNotRead(t *testing.T) {
	key := []byte("key")
	for name, spoil := range map[string]func(dir string) error{
		"others can write": func(dir string) error { return os.Chmod(dir, 0o777) },
		"a link": func(dir string) error {
			testenv.Check(t, os.Rename(dir, dir+"2"))
			return os.Symlink(dir+"2", dir)
		},
	} {
		cache := &Cache{filepath.Join(t.TempDir(), "cache")}
		cache.Put(key, []byte("bytecode"))
		if got := cache.Get(key); string(got) != "bytecode" {
			t.Fatalf("got %q back", got)
		}
		testenv.Check(t, spoil(cache.dir))
		if got := cache.Get(key); got != nil {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
