package stdio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
)

// input feeds the guest's stdin.
type input struct {
	pipe    *os.File
	readEnd *os.File // kept, to see how much the guest left unread
	failure atomic.Pointer[error]

	// These are used when the source is a file, which can be read in a way that stops on request.
	source        *os.File
	stop          stopper
	done          chan struct{}
	read, written int64
}

func (in *input) start(from io.Reader) {
	if file, ok := from.(*os.File); ok && in.stop.open() {
		in.source, in.done = file, make(chan struct{})
	}
	go func() {
		if in.done != nil {
			defer close(in.done)
		}
		defer func() { _ = in.pipe.Close() }()
		if in.source == nil || in.lend() {
			in.copy(from)
		}
	}()
}

func (in *input) copy(from io.Reader) {
	buffer := buffers.Get().(*[chunk]byte)
	defer buffers.Put(buffer)
	for in.source == nil || in.awaitSource() {
		n, err := from.Read(buffer[:])
		if in.source != nil && errors.Is(err, syscall.EAGAIN) {
			continue
		}
		var written int
		var writeErr error
		if n > 0 { // on Windows, the guest would take an empty write for the end
			written, writeErr = in.pipe.Write(buffer[:n])
		}
		in.read, in.written = in.read+int64(n), in.written+int64(written)
		if err != nil && err != io.EOF && writeErr == nil {
			err = fmt.Errorf("read the command's input: %w", err)
			in.failure.Store(&err)
		}
		if err != nil || writeErr != nil {
			return
		}
	}
}

func (in *input) err() error {
	if err := in.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// close stops reading. A reader that is no file may be left in a call of Read.
func (in *input) close() {
	if in.source != nil {
		in.stop.signal()
	}
	_ = in.pipe.Close()
	if in.source != nil {
		in.leaveSource()
	}
	_ = in.readEnd.Close()
}
