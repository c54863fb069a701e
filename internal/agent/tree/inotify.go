//go:build linux

package tree

import (
	"bytes"
	"encoding/binary"
	"iter"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A Notice is one of inotify's events. Base is empty for one about the watched directory itself.
type Notice struct {
	Watch        int
	Mask, Cookie uint32
	Base         string
}

// Notices reads those that an instance has queued. It does not go on with those that come meanwhile, which a
// command could keep up for ever.
func Notices(fd int, buffer []byte) iter.Seq[Notice] {
	return func(yield func(Notice) bool) {
		for queued, _ := unix.IoctlGetUint32(fd, unix.TIOCINQ); queued > 0; {
			n, _ := unix.Read(fd, buffer)
			if n <= 0 {
				return
			}
			queued -= min(queued, uint32(n))
			for data := buffer[:n]; len(data) >= unix.SizeofInotifyEvent; {
				word := func(i int) uint32 { return binary.NativeEndian.Uint32(data[4*i:]) }
				end := unix.SizeofInotifyEvent + int(word(3))
				if !yield(Notice{int(int32(word(0))), word(1), word(2), string(bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00"))}) {
					return
				}
				data = data[end:]
			}
		}
	}
}

// WhenReadable has a new goroutine call drain whenever an instance may have events, until it is closed.
func WhenReadable(instance *os.File, drain func()) error {
	raw, err := instance.SyscallConn()
	if err != nil {
		return err
	}
	go func() {
		_ = raw.Read(func(uintptr) bool {
			time.Sleep(time.Millisecond) // the kernel merges the events of a busy writer meanwhile
			drain()
			return false
		})
	}()
	return nil
}
