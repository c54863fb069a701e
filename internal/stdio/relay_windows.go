package stdio

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/windows"
)

// drainPause is how long a read may wait after the command's end, in case another process holds the pipe.
const drainPause = time.Second

// source is the pipe that an output comes from, with a stand-in for the deadline that it lacks here.
type source struct {
	from    *os.File
	mu      sync.Mutex
	ended   bool
	reading bool
	pause   *time.Timer
}

func (o *source) end() { o.change(func() { o.ended = true }) }

func (o *source) read(buffer []byte) (n int, late bool) {
	o.change(func() { o.reading = true })
	n, _ = o.from.Read(buffer)
	o.change(func() { o.reading, late = false, o.ended })
	return n, late
}

// change applies an update, and has the pipe closed if a read then waits for too long.
func (o *source) change(update func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	update()
	if o.pause != nil {
		o.pause.Stop()
	}
	if o.ended && o.reading {
		o.pause = time.AfterFunc(drainPause, func() { _ = o.from.Close() })
	}
}

func awaitRoom(any) bool { return false }

func brokenPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// readable is true, since a read can be interrupted.
func readable(*os.File) bool { return true }

func interrupt(file *os.File) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(handle uintptr) { _ = windows.CancelIoEx(windows.Handle(handle), nil) })
	}
}
