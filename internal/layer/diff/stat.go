package diff

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"
)

const (
	widestName = 60 // a longer one is not cut, and moves only its own row
	widestBar  = 30
)

// row is a file in the table.
type row struct {
	name, remark   string
	added, removed int
	warnings       []string
}

func rowOf(f File) row {
	c := compare(f)
	r := row{name: quote(f.Name), remark: describe(f, c.instead), warnings: f.Warnings}
	for line := range bytes.Lines(c.hunks) {
		switch line[0] {
		case '+':
			r.added++
		case '-':
			r.removed++
		}
	}
	return r
}

// describe says in words all about a change but its lines. It gives "" if there is no more to say.
func describe(f File, instead string) string {
	var parts []string
	switch {
	case !f.Old.Exists:
		parts = append(parts, "new "+f.New.noun(f.Hidden))
	case !f.New.Exists:
		parts = append(parts, "deleted "+f.Old.noun(f.Hidden))
	case f.Old.Mode.Type() != f.New.Mode.Type() || f.Old.Target != f.New.Target:
		parts = append(parts, f.Old.noun(f.Hidden)+" became "+f.New.noun(f.Hidden))
	case f.Old.Mode != f.New.Mode:
		parts = append(parts, fmt.Sprintf("mode %o became %o", permissions(f.Old.Mode), permissions(f.New.Mode)))
	}
	if instead == binary {
		parts = append(parts, fmt.Sprintf("binary, %d -> %d bytes", f.Old.Size, f.New.Size))
	} else if instead != "" {
		parts = append(parts, instead)
	}
	return strings.Join(parts, ", ")
}

func (s Side) noun(hidden bool) string {
	switch kind := s.Mode.Type(); {
	case kind == fs.ModeSymlink && hidden:
		return "link"
	case kind == fs.ModeSymlink:
		return "link to " + quote(s.Target)
	case kind == fs.ModeDir:
		return "directory"
	case kind == fs.ModeNamedPipe:
		return "FIFO"
	case kind == fs.ModeSocket:
		return "socket"
	case kind != 0:
		return "device"
	case s.Mode&0o111 != 0:
		return "executable file"
	}
	return "file"
}

func (w *Writer) table() {
	if len(w.rows) == 0 {
		return
	}
	var width, most, added, removed int
	for _, r := range w.rows {
		width = max(width, min(utf8.RuneCountInString(r.name), widestName))
		most = max(most, r.added+r.removed)
		added, removed = added+r.added, removed+r.removed
	}
	bar := func(sign string, lines int) string {
		if most > widestBar {
			lines = (lines*widestBar + most - 1) / most
		}
		return strings.Repeat(sign, lines)
	}
	for _, r := range w.rows {
		text := fmt.Sprintf(" %-*s | %*d", width, r.name, len(fmt.Sprint(most)), r.added+r.removed)
		if r.added+r.removed > 0 {
			text += " " + w.paint(green, bar("+", r.added)) + w.paint(red, bar("-", r.removed))
		}
		if r.remark != "" {
			text += " (" + r.remark + ")"
		}
		for _, warning := range r.warnings {
			text += " " + w.paint(alarm, "["+visible(warning)+"]")
		}
		w.line("", text)
	}
	w.line("", fmt.Sprintf(" %s changed, %s(+), %s(-)", count(len(w.rows), "file"), count(added, "insertion"), count(removed, "deletion")))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
