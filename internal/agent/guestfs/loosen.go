//go:build linux

package guestfs

import (
	"sync"

	"golang.org/x/sys/unix"
)

// What a file's owner may need of its mode.
const (
	mayRead   = unix.S_IRUSR
	maySearch = unix.S_IXUSR
	mayChange = unix.S_IWUSR | unix.S_IXUSR // a directory's entries
)

// loosened are the files whose modes have been widened for the moment, by device and inode.
type loosened struct {
	mu    sync.Mutex
	files map[[2]uint64]*loose
}

type loose struct {
	mode  uint32 // to restore
	users int
}

// loosen stands in for a seeming root's capability, which no thread outside its user namespace can have. If the mode
// of n denies its owner what is needed, it gives that until restore is called. Only the owner can, so it takes no
// right that the guest lacks.
func (f *FS) loosen(n *node, needed uint32) (restore func()) {
	var stat unix.Stat_t
	if !f.sandbox.Overrides {
		return func() {}
	}
	l := &f.loosened
	l.mu.Lock()
	defer l.mu.Unlock()
	if unix.Fstat(n.fd(), &stat) != nil {
		return func() {}
	}
	id := [2]uint64{stat.Dev, stat.Ino}
	if stat.Mode&needed != needed && unix.Chmod(n.handle(), stat.Mode&0o7777|needed) == nil && l.files[id] == nil {
		if l.files == nil {
			l.files = map[[2]uint64]*loose{}
		}
		l.files[id] = &loose{mode: stat.Mode & 0o7777}
	}
	file := l.files[id]
	if file == nil {
		return func() {}
	}
	file.users++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if file.users--; file.users == 0 {
			_ = unix.Chmod(n.handle(), file.mode)
			delete(l.files, id)
		}
	}
}
