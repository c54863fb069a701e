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
	mode, wide uint32 // to restore, and for now
	users      int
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
	file, mode := l.files[id], stat.Mode&0o7777
	if mode&needed != needed && unix.Chmod(n.handle(), mode|needed) == nil {
		if l.files == nil {
			l.files = map[[2]uint64]*loose{}
		}
		if file == nil {
			file = &loose{}
			l.files[id] = file
		}
		if file.users == 0 || mode != file.wide { // the mode is the guest's
			file.mode = mode
		}
		file.wide = mode | needed
	}
	if file == nil {
		return func() {}
	}
	file.users++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if file.users--; file.users > 0 {
			return
		}
		delete(l.files, id)
		if unix.Fstat(n.fd(), &stat) == nil && stat.Mode&0o777 == file.wide&0o777 { // or else the guest has chosen another
			_ = unix.Chmod(n.handle(), stat.Mode&0o7000|file.mode&0o777) // a write may have cleared a set-id bit
		}
	}
}
