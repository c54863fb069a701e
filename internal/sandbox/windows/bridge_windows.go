package windows

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	win "golang.org/x/sys/windows"
)

// bridge is the host's end of a runtime's bridge. It is two pipes, since Windows has no pair of sockets, and a
// port or a pipe with a name could be opened by another process first.
type bridge struct {
	from, to *os.File
	theirs   [2]syscall.Handle // what the guest reads, and writes

	hungUp, closed atomic.Bool
	busy           sync.RWMutex // is shared by each read and write
}

func newBridge() (*bridge, error) {
	const room = 256 << 10
	var down, up [2]win.Handle // each is read at 0
	err := win.CreatePipe(&down[0], &down[1], nil, room)
	if err == nil {
		if err = win.CreatePipe(&up[0], &up[1], nil, room); err != nil {
			_, _ = win.CloseHandle(down[0]), win.CloseHandle(down[1])
		}
	}
	if err != nil {
		return nil, fmt.Errorf("make the bridge: %w", err)
	}
	b := &bridge{
		from: os.NewFile(uintptr(up[0]), "bridge"), to: os.NewFile(uintptr(down[1]), "bridge"),
		theirs: [2]syscall.Handle{syscall.Handle(down[0]), syscall.Handle(up[1])},
	}
	for _, handle := range b.theirs { // package os gives a process only the handles that are listed for it
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			b.handed()
			return nil, errors.Join(fmt.Errorf("make the bridge: %w", err), b.Close())
		}
	}
	return b, nil
}

// handed closes the host's copies of the guest's ends.
func (b *bridge) handed() {
	for _, handle := range b.theirs {
		_ = syscall.CloseHandle(handle)
	}
}

func (b *bridge) Read(data []byte) (int, error) {
	n, err := b.transfer(b.from.Read, data)
	if err != nil && b.hungUp.Load() {
		err = io.EOF
	}
	return n, err
}

func (b *bridge) Write(data []byte) (int, error) { return b.transfer(b.to.Write, data) }

func (b *bridge) transfer(do func([]byte) (int, error), data []byte) (int, error) {
	b.busy.RLock()
	defer b.busy.RUnlock()
	if b.closed.Load() {
		return 0, os.ErrClosed
	}
	return do(data)
}

// Close ends the reads and writes first. Package os cancels only once, and would wait for ever for a read that
// was just about to begin.
func (b *bridge) Close() error {
	b.closed.Store(true)
	for b.cancel(); !b.busy.TryLock(); b.cancel() {
		time.Sleep(time.Millisecond)
	}
	defer b.busy.Unlock()
	return errors.Join(b.from.Close(), b.to.Close())
}

// cancel ends the reads and writes that are waiting now.
func (b *bridge) cancel() {
	for _, file := range []*os.File{b.from, b.to} {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(handle uintptr) { _ = win.CancelIoEx(win.Handle(handle), nil) })
		}
	}
}

// hangUp ends each wait on the pipes from now on, in case another process holds the dead guest's ends. A read
// waits only once it has had all that the guest wrote.
func (b *bridge) hangUp() {
	b.hungUp.Store(true)
	time.AfterFunc(500*time.Millisecond, func() {
		if !b.closed.Load() {
			b.cancel()
			b.hangUp()
		}
	})
}
