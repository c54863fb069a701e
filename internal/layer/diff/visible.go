package diff

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// The terminal's renditions.
const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
	alarm  = "1;31"
)

func (w *Writer) paint(color, text string) string {
	if !w.options.Color || color == "" || text == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[m"
}

// odd says whether a character of that many bytes cannot be seen, changes how others look, or is no UTF-8.
func odd(r rune, size int) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == unicode.MaxASCII
	}
	return size == 1 || advice.Visible(string(r)) != string(r)
}

func hasOdd(text []byte) bool {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if odd(r, size) && r != '\n' && r != '\t' {
			return true
		}
		text = text[size:]
	}
	return false
}

// escape spells out the odd characters of a line but tabs, and the "<" of text that looks like such a spelling.
func escape(line string, highlight bool) string {
	var shown strings.Builder
	for line != "" {
		r, size := utf8.DecodeRuneInString(line)
		text := line[:size]
		if r == utf8.RuneError && size == 1 {
			text = fmt.Sprintf("<0x%02X>", line[0])
		} else if odd(r, size) && r != '\t' || strings.HasPrefix(line, "<U+") || strings.HasPrefix(line, "<0x") {
			text = fmt.Sprintf("<U+%04X>", r)
		}
		if highlight && len(text) > size {
			text = "\x1b[7m" + text + "\x1b[27m"
		}
		shown.WriteString(text)
		line = line[size:]
	}
	return shown.String()
}

func visible(text string) string { return escape(text, false) }

// quote gives a name as git does: as it is, or in quotes with the escapes of C.
func quote(name string) string {
	var inside strings.Builder
	for rest := name; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if i := strings.IndexRune("\"\\\t\n\r", r); i >= 0 {
			inside.WriteString(`\` + `"\tnr`[i:i+1])
		} else if odd(r, size) {
			for _, b := range []byte(rest[:size]) {
				fmt.Fprintf(&inside, `\%03o`, b)
			}
		} else {
			inside.WriteRune(r)
		}
		rest = rest[size:]
	}
	if inside.Len() == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + inside.String() + `"`
}

// sample is how much of a file tells whether it is binary.
const sample = 8000

// isBinary asks for more than git does, so that a NUL in a comment does not keep a script from being shown.
func isBinary(content []byte) bool {
	content = content[:min(len(content), sample)]
	strange := 0
	for rest := content; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if size == 1 && odd(r, size) && !unicode.IsSpace(r) {
			strange++
		}
		rest = rest[size:]
	}
	return strange*10 > len(content) && (bytes.IndexByte(content, 0) >= 0 || strange*10 > 3*len(content) && len(content) > 100)
}
