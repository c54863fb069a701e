// Package diff writes changes for a person to review, as a unified diff in git's form or as a table. Names and
// content are a stranger's: they cannot move the cursor, pass for a header, or take long to compare.
//
// What git's form cannot say goes on lines that begin with "# ", which git apply and patch pass over.
package diff

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha1"
	"fmt"
	"io"
	"io/fs"

	anchored "github.com/rogpeppe/go-internal/diff"
)

// Larger files are only named.
const (
	LargestText = 16 << 20
	mostLines   = 1 << 20
)

// File is one change.
type File struct {
	Name     string // relative, or absolute
	Old, New Side
	Hidden   bool     // its content must not be shown
	Warnings []string // for the reviewer's attention
}

// Side is a file before or after a change. Its zero value is no file.
type Side struct {
	Exists bool
	Mode   fs.FileMode
	Size   int64
	Target string                        // of a symbolic link
	Open   func() (io.ReadCloser, error) // a regular file
}

// Options choose how a Writer writes.
type Options struct {
	Stat  bool // a line for each file, and no content
	Color bool
	Raw   bool // lines are written as they are, with no escapes
}

// Writer writes a diff. It keeps the first error of its output for Close.
type Writer struct {
	out     *bufio.Writer
	options Options
	rows    []row
}

// NewWriter gives a Writer to out.
func NewWriter(out io.Writer, options Options) *Writer {
	return &Writer{out: bufio.NewWriterSize(out, 64<<10), options: options}
}

// Note writes a remark on no file in particular.
func (w *Writer) Note(text string) { w.line(yellow, "# "+visible(text)) }

// Add writes a change.
func (w *Writer) Add(f File) error {
	if w.options.Stat {
		w.rows = append(w.rows, rowOf(f))
		return nil
	}
	for _, warning := range f.Warnings {
		w.line(alarm, "# "+quote(f.Name)+": "+visible(warning))
	}
	if f.Old.Exists && f.New.Exists && f.Old.Mode.Type() != f.New.Mode.Type() { // git's form takes two steps
		w.patch(File{Name: f.Name, Old: f.Old, Hidden: f.Hidden})
		f.Old = Side{}
	}
	w.patch(f)
	_, err := w.out.Write(nil)
	return err
}

// Close writes what is left.
func (w *Writer) Close() error {
	w.table()
	return w.out.Flush()
}

func (w *Writer) patch(f File) {
	if kind := (f.Old.Mode | f.New.Mode).Type(); f.Hidden || kind != 0 && kind != fs.ModeSymlink {
		w.line(bold, "# "+quote(f.Name)+": "+describe(f, compare(f).instead))
		return
	}
	c := compare(f)
	escapes := !w.options.Raw && hasOdd(c.hunks)
	if escapes {
		w.line(yellow, "# "+quote(f.Name)+": characters that cannot be seen are shown as <U+...> or <0x...>")
	}
	if c.instead != "" && c.instead != binary {
		w.line(alarm, "# "+quote(f.Name)+": "+c.instead)
	}
	before, after := label("a/", f.Name), label("b/", f.Name)
	w.line(bold, "diff --git "+before+" "+after)
	mode := ""
	switch {
	case !f.Old.Exists:
		before = "/dev/null"
		w.line(bold, "new file mode "+gitMode(f.New.Mode))
	case !f.New.Exists:
		after = "/dev/null"
		w.line(bold, "deleted file mode "+gitMode(f.Old.Mode))
	case f.Old.Mode != f.New.Mode:
		w.line(bold, "old mode "+gitMode(f.Old.Mode))
		w.line(bold, "new mode "+gitMode(f.New.Mode))
	default:
		mode = " " + gitMode(f.New.Mode)
	}
	if c.instead != "" {
		w.line(bold, "index 0000000..0000000"+mode) // without it, git apply would take the file for empty
		w.line("", "Binary files "+before+" and "+after+" differ")
		return
	}
	if oldID, newID := blobID(f.Old, c.old), blobID(f.New, c.new); oldID != newID {
		w.line(bold, "index "+oldID+".."+newID+mode)
	}
	if len(c.hunks) > 0 {
		w.line(bold, "--- "+before)
		w.line(bold, "+++ "+after)
		w.hunks(c.hunks, escapes)
	}
}

func (w *Writer) hunks(hunks []byte, escapes bool) {
	for line := range bytes.Lines(hunks) {
		text, color := string(line[:len(line)-1]), ""
		switch text[0] {
		case '+':
			color = green
		case '-':
			color = red
		case '@':
			color = cyan
		}
		if escapes {
			text = escape(text, w.options.Color)
		}
		w.line(color, text)
	}
}

func (w *Writer) line(color, text string) {
	_, _ = w.out.WriteString(w.paint(color, text))
	_ = w.out.WriteByte('\n')
}

func label(prefix, name string) string {
	if name[0] == '/' {
		return quote(name)
	}
	return quote(prefix + name)
}

func gitMode(mode fs.FileMode) string {
	if mode&fs.ModeSymlink != 0 {
		return "120000"
	}
	return fmt.Sprintf("10%04o", permissions(mode))
}

func permissions(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&special != 0 {
			bits |= 0o1000 << i
		}
	}
	return bits
}

// blobID is git's short name for the content, by which patch tells an empty file from none.
func blobID(s Side, content []byte) string {
	if !s.Exists {
		return "0000000"
	}
	hash := sha1.New()
	_, _ = fmt.Fprintf(hash, "blob %d\x00", len(content))
	hash.Write(content)
	return fmt.Sprintf("%x", hash.Sum(nil))[:7]
}

// comparison is how the content of two sides differs.
type comparison struct {
	old, new []byte
	hunks    []byte
	instead  string // why there are no hunks, though it may differ
}

const binary = "binary"

func compare(f File) (c comparison) {
	if f.Hidden {
		return comparison{instead: "hidden, so its content is not shown"}
	}
	var oldFault, newFault string
	c.old, oldFault = f.Old.read()
	c.new, newFault = f.New.read()
	switch c.instead = cmp.Or(newFault, oldFault); {
	case c.instead != "", bytes.Equal(c.old, c.new):
	case isBinary(c.old) || isBinary(c.new):
		c.instead = binary
	case max(bytes.Count(c.old, []byte("\n")), bytes.Count(c.new, []byte("\n"))) > mostLines:
		c.instead = "it has too many lines to show"
	default:
		// This algorithm takes n log n steps on any input. Its first three lines are a header.
		c.hunks = bytes.SplitN(anchored.Diff("a", c.old, "b", c.new), []byte("\n"), 4)[3]
	}
	return c
}

func (s Side) read() (content []byte, fault string) {
	if !s.Exists || !s.Mode.IsRegular() {
		return []byte(s.Target), ""
	}
	file, err := s.Open()
	if err == nil {
		defer func() { _ = file.Close() }()
		limit := int64(LargestText + 1)
		if s.Size > LargestText {
			limit = sample
		}
		content, err = io.ReadAll(io.LimitReader(file, limit))
	}
	switch {
	case err != nil:
		return nil, "it cannot be read: " + visible(err.Error())
	case max(s.Size, int64(len(content))) <= LargestText:
		return content, ""
	case isBinary(content):
		return nil, binary
	}
	return nil, "it is too large to show"
}
