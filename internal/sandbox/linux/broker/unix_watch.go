//go:build linux

package broker

import (
	"cmp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// nameWatch tells whether the guest has put another file in the place of a socket that was being bound. It is for
// kernels that do not say which file is a socket's.
type nameWatch struct {
	events, dir int
	name        string
}

func (b *Broker) watchName(e entry) (_ *nameWatch, err error) {
	w := &nameWatch{name: e.name}
	var errDir error
	b.scope.User.Act(func() {
		w.dir, errDir = unix.Openat(e.dir, ".", unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		w.events, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	})
	if err = cmp.Or(errDir, err); err == nil {
		_, err = unix.InotifyAddWatch(w.events, handle(w.dir), unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE)
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// madeOnce says that the name has been made, and that nothing else has happened to it.
func (w *nameWatch) madeOnce() bool {
	// A change shows before its event is queued, but holds the directory's lock until then. A listing waits for that.
	buffer := make([]byte, 1<<16)
	if _, err := unix.Getdents(w.dir, buffer[:512]); err != nil {
		return false
	}
	size, err := unix.Read(w.events, buffer)
	if err != nil || size > len(buffer)/2 { // there may be more
		return false
	}
	var masks []uint32
	for rest := buffer[:size]; len(rest) > 0; {
		mask, end := native.Uint32(rest[4:]), unix.SizeofInotifyEvent+native.Uint32(rest[12:])
		name := unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end])
		if name == "" || strings.EqualFold(name, w.name) { // without a name, events have been lost
			masks = append(masks, mask)
		}
		rest = rest[end:]
	}
	return len(masks) == 1 && masks[0] == unix.IN_CREATE
}

func (w *nameWatch) close() { fds.CloseAll(w.events, w.dir) }
