package plugin

import (
	"context"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"strings"
	"time"
)

// Polling sees through bind mounts, network file systems and editors that save by renaming, and needs no
// watch for each folder. A plugin's own files are few.
const (
	pollEvery  = 150 * time.Millisecond
	maxWatched = 10_000
)

// Watch reloads the plugin whenever the files in its folder have changed and then come to rest. It is for
// development, and returns when ctx is done or the plugin is unloaded. Each outcome is an [Event], and is
// logged. It looks at the first 10,000 names, leaving out node_modules and those that start with a dot.
func (p *Plugin) Watch(ctx context.Context) {
	p.mu.Lock()
	read := p.version.read
	p.mu.Unlock()
	seen, newest := fingerprint(p.dir)
	pending := newest.After(read)
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		case <-p.life.Done():
			return
		}
		if now, _ := fingerprint(p.dir); now != seen {
			seen, pending = now, true
		} else if pending {
			pending = false
			if err := p.Reload(ctx); err == nil {
				p.logger.Info("plugin reloaded")
			} else if ctx.Err() == nil && p.life.Err() == nil {
				p.logger.Error("plugin reload failed", "error", printable(err.Error()))
			}
		}
	}
}

// fingerprint sums up the files beneath dir, and gives the time of the latest change.
func fingerprint(dir string) (sum uint64, newest time.Time) {
	hash, count := fnv.New64a(), 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		count++
		if count > maxWatched {
			return fs.SkipAll
		}
		if err != nil || name == "." {
			return nil // a file that cannot be read counts as gone
		}
		ignored := entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")
		if ignored && entry.IsDir() {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !ignored && !entry.IsDir() {
			_, _ = fmt.Fprintln(hash, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
			if info.ModTime().After(newest) {
				newest = info.ModTime()
			}
		}
		return nil
	})
	return hash.Sum64(), newest
}
