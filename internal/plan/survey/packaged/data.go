//go:build linux

package packaged

import (
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// indexes are made from what is in /usr, and no link leads to them.
var indexes = []string{"/var/cache/fontconfig", "/var/cache/man"}

// data finds the directories of /var in which packages keep what they compile as they are installed, such as
// dictionaries and font maps. The sign of one is that the package's directory of the same name in /usr has a
// link into it, which makes it a part of the installation. A service's state has no such link, or has a
// directory that the service may write.
func (t tree) data(system []plan.Path) (found []plan.Path) {
	var owner unix.Stat_t
	if unix.Stat(string(t)+"/usr", &owner) != nil {
		return nil
	}
	for _, parent := range []string{"/var/cache", "/var/lib", "/var/spool"} {
		entries, _ := t.listOthers(parent, new(unix.Stat_t))
		for _, e := range entries {
			var stat unix.Stat_t
			if e.kind != unix.DT_DIR || within(e.name, system) || unix.Lstat(string(t)+e.name, &stat) != nil || !public(&stat) {
				continue
			}
			if slices.Contains(indexes, e.name) || stat.Uid == owner.Uid && t.linkedFromUsr(e.name) && t.writtenOnlyBy(owner.Uid, e.name) {
				found = append(found, plan.Path{Name: e.name, Type: plan.Dir, Public: true})
			}
		}
	}
	return found
}

// maxSearched is how many directories one search opens.
const maxSearched = 64

// linkedFromUsr searches the three upper levels of dir's namesakes for a link into dir.
func (t tree) linkedFromUsr(dir string) bool {
	level, left := []string{"/usr/lib/" + path.Base(dir), "/usr/share/" + path.Base(dir)}, maxSearched
	for range 3 {
		var next []string
		for _, name := range level[:min(len(level), left)] {
			left--
			entries, _ := t.listOthers(name, new(unix.Stat_t))
			for _, e := range entries {
				switch e.kind {
				case unix.DT_DIR:
					next = append(next, e.name)
				case unix.DT_LNK:
					target, _ := os.Readlink(string(t) + e.name)
					if plan.Within(destination(plan.Link{Name: e.name, Target: target}), dir) {
						return true
					}
				}
			}
		}
		level = next
	}
	return false
}

// writtenOnlyBy says whether dir and every directory in it are public, and only that user can add to them.
func (t tree) writtenOnlyBy(uid uint32, dir string) bool {
	dirs := []string{dir}
	for i := 0; i < len(dirs); i++ {
		var stat unix.Stat_t
		entries, ok := t.listOthers(dirs[i], &stat)
		if !ok || i == maxSearched || stat.Uid != uid || stat.Mode&(unix.S_IWGRP|unix.S_IWOTH) != 0 {
			return false
		}
		for _, e := range entries {
			switch e.kind {
			case unix.DT_DIR:
				dirs = append(dirs, e.name)
			case unix.DT_SOCK, unix.DT_FIFO:
				return false
			}
		}
	}
	return true
}
