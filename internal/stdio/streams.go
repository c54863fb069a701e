// Package stdio carries a command's standard streams. The guest only ever holds pipes and a pty that
// hutch made, never a descriptor of the caller's, and its output is counted as it passes.
package stdio

import (
	"io"
	"os"
)

// Streams are the caller's ends. Only Stdin may be nil.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Shape says which pipes a guest needs for some streams. A Relay can be made from it before the streams
// themselves are known.
type Shape struct {
	Input    bool    // there is something to read
	Merged   bool    // stdout and stderr go to one place, so they share a pipe and keep their order
	Terminal [3]bool // which of the streams are terminals
}

// Shape describes s.
func (s Streams) Shape() Shape {
	shape := Shape{Input: s.Stdin != nil && !isNull(s.Stdin), Merged: same(s.Stdout, s.Stderr)}
	for i, stream := range []any{s.Stdin, s.Stdout, s.Stderr} {
		shape.Terminal[i] = isTerminal(stream)
	}
	return shape
}

// NeedsPTY says whether any stream is a terminal.
func (s Shape) NeedsPTY() bool { return s.Terminal != [3]bool{} }

func same(a, b io.Writer) (equal bool) {
	fileA, okA := a.(*os.File)
	fileB, okB := b.(*os.File)
	if okA && okB {
		infoA, errA := fileA.Stat()
		infoB, errB := fileB.Stat()
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	defer func() { _ = recover() }() // writers need not be comparable
	return a == b
}
