//go:build amd64 || arm64

package embedded

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/handover"
)

// platform is Node's name for the system.
const platform = "win32"

func kernelRelease() (string, error) {
	version := windows.RtlGetVersion()
	return fmt.Sprintf("%d.%d.%d", version.MajorVersion, version.MinorVersion, version.BuildNumber), nil
}

// outputs holds the files that stand for descriptors.
var outputs = map[int]*os.File{1: os.Stdout, 2: os.Stderr}

// A lineReader splits the host's messages. A goroutine reads them, since a pipe here cannot be read with a timeout.
type lineReader struct {
	lines chan []byte // closed when the host has gone
	bell  bell
}

func (r *lineReader) open() error {
	handed, err := handover.Receive()
	if err != nil {
		return err
	}
	outputs[wire.Descriptor], r.lines = os.NewFile(handed.ToHost, "bridge"), make(chan []byte)
	go func() {
		defer close(r.lines)
		from := bufio.NewReaderSize(os.NewFile(handed.FromHost, "bridge"), 64<<10)
		for line, err := from.ReadBytes('\n'); err == nil; line, err = from.ReadBytes('\n') {
			r.lines <- line[:len(line)-1]
		}
	}()
	return nil
}

// next returns a line. It may instead return nil: while the bell rings, or after about timeout milliseconds.
func (r *lineReader) next(timeout float64) ([]byte, error) {
	var late <-chan time.Time
	if !math.IsInf(timeout, 1) {
		late = time.After(time.Duration(min(timeout, math.MaxInt32) * float64(time.Millisecond)))
	}
	select {
	case line, open := <-r.lines:
		if !open {
			return nil, io.EOF
		}
		return line, nil
	case <-late:
	case <-r.bell.ringing:
	}
	return nil, nil
}

// raw returns so many bytes, whatever they are, and drops the newline after them.
func (r *lineReader) raw(size int) ([]byte, error) {
	data := make([]byte, 0, size+1)
	for len(data) <= size {
		line, open := <-r.lines
		if !open {
			return nil, io.EOF
		}
		data = append(append(data, line...), '\n')
	}
	return data[:size], nil
}

// A bell ends every wait for a line from when it is rung until it is silenced. Only the reader silences it.
type bell struct{ ringing chan struct{} }

func (b *bell) open() error {
	b.silence()
	return nil
}

func (b *bell) ring() { close(b.ringing) }

func (b *bell) silence() { b.ringing = make(chan struct{}) }

// writeAll writes text at once. It gives up if nobody is reading any more.
func writeAll(fd int, text string) {
	if text != "" { // the reader of a pipe would take an empty write for the end
		_, _ = outputs[fd].WriteString(text)
	}
}

// chdir keeps to the runtime's bounds, so that it tells nothing of other folders.
func chdir(name string) error {
	dir, err := handover.Open(name)
	if err != nil {
		return &os.PathError{Op: "chdir", Path: name, Err: os.ErrNotExist}
	}
	_ = dir.Close()
	return os.Chdir(name)
}
