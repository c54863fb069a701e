package layer

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	// Unmeasurable is the size of a tree that is too deep to measure. It is above any cap, and sums of it do not overflow.
	Unmeasurable = 1 << 50

	deepestMeasured = 4096
	leastSize       = 4 << 10 // of a name, so that empty files cannot use up the disk's inodes
)

// Size measures what a file or a tree takes on disk, while a guest may be writing in it. Each name counts as at
// least 4 KiB, and a file with several names counts once.
func Size(path string) int64 { return sizeDownTo(path, deepestMeasured) }

func sizeDownTo(path string, deepest int) int64 {
	m := measure{deepest: deepest, seen: map[uint64]bool{}}
	m.add(&Dir{FD: unix.AT_FDCWD}, path, 0)
	return min(m.total, Unmeasurable)
}

type measure struct {
	deepest int
	total   int64
	seen    map[uint64]bool // the inodes that have several names
}

func (m *measure) add(parent *Dir, name string, depth int) {
	var stat unix.Stat_t
	if m.total >= Unmeasurable || unix.Fstatat(parent.FD, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return
	}
	isDir := stat.Mode&unix.S_IFMT == unix.S_IFDIR
	if !isDir && stat.Nlink > 1 {
		if m.seen[stat.Ino] {
			return // the name is part of its directory's size
		}
		m.seen[stat.Ino] = true
	}
	m.total += max(stat.Blocks*512, leastSize)
	if !isDir {
		return
	}
	dir, err := parent.Enter(name)
	if err == nil {
		defer dir.Close()
	}
	if depth == m.deepest || errors.Is(err, unix.EMFILE) && depth > m.deepest/8 {
		m.total = Unmeasurable
	} else if err == nil {
		names, _ := dir.Names()
		for _, name := range names {
			m.add(dir, name, depth+1)
		}
	}
}
