package snapshot

import (
	"cmp"
	"context"
	"io"
	"math"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// The names of trees. Snapshots store them.
const (
	Home  = "home"
	Temp  = "tmp"
	Image = "image"
)

// A Tree is a directory that belongs to one machine alone. A restore replaces all that it holds, apart from mounts.
type Tree struct {
	Name string
	// Dir is the directory as commands see it. O_PATH will do, here and in Upper.
	Dir *os.File
	// Upper is set if Dir is an overlay. Then only what differs from its lower layers is saved and restored.
	Upper *os.File
	// Metered says that its file system would take more than the machine may hold; see [Files.Room].
	Metered bool
}

// Files are a machine's own.
type Files struct {
	Trees []Tree
	// Spool, if not nil, is a directory of the agent's that may lie in a tree. It is treated as a mount.
	Spool os.FileInfo
	// As, if not nil, runs work with the commands' rights over files, or not at all.
	As func(work func()) error
	// Room, if not nil, measures how many more bytes the metered trees may hold together. It is not called within As.
	Room func() int64

	opened []*os.File
}

// Open adds a tree by the path of its directory, which must not end in a link. [Serve] closes it.
func (f *Files) Open(tree Tree, path string) (err error) {
	if tree.Dir, err = os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0); err == nil {
		f.Trees, f.opened = append(f.Trees, tree), append(f.opened, tree.Dir)
	}
	return err
}

func (f *Files) close() {
	for _, dir := range f.opened {
		_ = dir.Close()
	}
}

// Serve adds the agent's side of [Save] and [Restore]. It calls open for each of them.
func Serve(table rpc.Table, open func() (Files, error)) {
	var turn sync.Mutex // a walk widens modes for a while, and another would take those for the guest's
	handle := func(stream rpc.Stream[rpc.None], work func(Files, net.Conn) error) {
		stream.Handle(table, func(context.Context, rpc.None) (rpc.Talk, error) {
			files, err := open()
			if err != nil {
				files.close()
				return nil, err
			}
			return func(conn net.Conn) {
				widen(conn)
				turn.Lock()
				err := work(files, conn)
				turn.Unlock()
				files.close()
				conclude(conn, err)
				debug.FreeOSMemory() // the machine may now be idle for days
			}, nil
		})
	}
	handle(save, func(files Files, conn net.Conn) error { return files.save(conn) })
	handle(restore, func(files Files, conn net.Conn) error { return files.restore(conn) })
}

// conclude sends the last frame, and waits for the host to hang up. Closing with bytes unread could lose that frame.
func conclude(conn net.Conn, err error) {
	if _, err := conn.Write(lastFrame(err)); err == nil {
		_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
		_, _ = io.Copy(io.Discard, conn)
	}
}

func lastFrame(err error) []byte {
	if err == nil {
		return frame{kind: endFrame}.bytes()
	}
	reason := err.Error()
	reason = reason[:min(len(reason), maxFailure)]
	return append(frame{failureFrame, uint32(len(reason))}.bytes(), reason...)
}

// save writes a snapshot, all but its last frame.
func (f *Files) save(w io.Writer) error {
	if _, err := w.Write(append([]byte(magic), version)); err != nil {
		return err
	}
	return f.as(func() error { return pack(w, *f) })
}

// restore reads a snapshot up to its end.
func (f *Files) restore(r io.Reader) error {
	room := int64(math.MaxInt64)
	if f.Room != nil {
		room = f.Room()
	}
	return f.as(func() error { return unpack(r, *f, room) })
}

func (f *Files) as(work func() error) (err error) {
	if f.As == nil {
		return work()
	}
	refused := f.As(func() { err = work() })
	return cmp.Or(refused, err)
}
