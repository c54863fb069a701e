package script

import (
	"io"
	"reflect"
	"sync"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/stdio"
)

// A console holds both streams of a run in code mode to one budget of lines, and drops what is beyond it.
type console struct {
	maxLines, maxLength int

	mu      sync.Mutex
	lines   int // that have been begun
	dropped bool
	kept    [2]stdio.Kept // what has no writer
}

// writers gives what stands in for a script's Stdout and Stderr.
func (c *console) writers(stdout, stderr io.Writer) (io.Writer, io.Writer) {
	first := &consoleStream{console: c, out: stdout, kept: &c.kept[0]}
	if stdout != nil && reflect.ValueOf(stdout).Comparable() && stdout == stderr { // one pipe then keeps their order
		return first, first
	}
	return first, &consoleStream{console: c, out: stderr, kept: &c.kept[1]}
}

type consoleStream struct {
	*console
	out  io.Writer
	kept *stdio.Kept

	inLine, skipped bool // a line has been begun, and is beyond the budget
	length          int  // in characters
	trailing        int  // the bytes that have followed the first of a character
}

func (s *consoleStream) Write(data []byte) (int, error) {
	if passed := s.filter(data); s.out != nil && len(passed) > 0 {
		if _, err := s.out.Write(passed); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (s *consoleStream) filter(data []byte) (passed []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range data {
		if !s.inLine {
			s.inLine, s.skipped, s.length = true, s.lines >= s.maxLines, 0
			s.lines++
		}
		switch {
		case b == '\n':
			s.inLine = false
		case utf8.RuneStart(b) || s.trailing == utf8.UTFMax-1: // stray bytes count too
			s.length, s.trailing = s.length+1, 0
		default:
			s.trailing++
		}
		if s.skipped || s.inLine && s.length > s.maxLength {
			s.dropped = true
		} else {
			passed = append(passed, b)
		}
	}
	if s.out == nil {
		s.kept.Add(passed)
	}
	return passed
}
