package main

import (
	"context"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/hutch-sandbox/hutch/api"
)

// A screen is this process's terminal, which it lends to a process in a machine. On a nil one, the methods that
// change its mode do nothing.
type screen struct {
	mu     sync.Mutex
	saved  *term.State // while it is raw
	closed bool
	first  api.TerminalSize
}

// ownScreen gives nil unless both standard input and output are a terminal.
func ownScreen() *screen {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return nil
	}
	return &screen{first: screenSize()}
}

func screenSize() api.TerminalSize {
	cols, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || cols == 0 || rows == 0 { // as on a serial line
		cols, rows = 80, 24
	}
	return api.TerminalSize{Cols: uint16(cols), Rows: uint16(rows)}
}

// followSize calls resize after each change from the first size, until ctx is done.
func (s *screen) followSize(ctx context.Context, resize func(api.TerminalSize)) {
	for last, changed := s.first, sizeChanges(); ; {
		if size := screenSize(); size != last {
			last = size
			resize(size)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// Read gives keys. Their end means that the terminal has hung up, so it fails then as a write does.
func (*screen) Read(keys []byte) (int, error) {
	n, err := os.Stdin.Read(keys)
	if err == io.EOF {
		err = syscall.EIO
	}
	return n, err
}

// makeRaw leaves all editing and echoing, and the keys that send signals, to the other end.
func (s *screen) makeRaw() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saved == nil && !s.closed {
		s.saved, _ = term.MakeRaw(int(os.Stdin.Fd())) // it fails if the terminal has hung up, and then so does a read
	}
}

func (s *screen) restore() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saved != nil {
		_ = term.Restore(int(os.Stdin.Fd()), s.saved)
		s.saved = nil
	}
}

// close restores the terminal for good.
func (s *screen) close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.restore()
}
