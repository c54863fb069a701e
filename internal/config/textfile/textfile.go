// Package textfile reads configuration files as editors and shells really save them.
//
// Comments in JSON are blanked here, since no library takes all that [JSON] does. Neither
// github.com/tailscale/hujson nor github.com/tidwall/jsonc takes no-break spaces; the first refuses a //
// comment that ends the file, and the second accepts [,]. Cost is no obstacle: they add 52 kB and 3 kB to
// hutch, and under 0.01 ms to its start.
//
// UTF-16 is decoded by golang.org/x/text, which adds 25 kB to hutch and 0.02 ms to its start.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/hutch-sandbox/hutch/internal/config/units"
)

// Error is a fault at one line of a text.
type Error struct {
	Line int // from 1
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Errorf gives an [*Error].
func Errorf(line int, format string, args ...any) error {
	return &Error{Line: line, Err: fmt.Errorf(format, args...)}
}

// errorAfter places a fault on the line where the text before it ends.
func errorAfter(before []byte, message string) error {
	return Errorf(1+bytes.Count(before, []byte("\n")), "%s", message)
}

// Read returns the text of a file or pipe of at most limit bytes, as [Decode] gives it. Its errors name
// the file.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s: the file is larger than %s", path, units.FormatSize(limit))
	}
	if data, err = Decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// Dir gives the directory at which a file's relative paths start, with its final separator. It is empty for
// the working directory, which is where those of a pipe or of /dev/stdin start.
func Dir(path string) string {
	dir, _ := filepath.Split(path)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || dir == "/dev/" || dir == "/dev/fd/" {
		return ""
	}
	return dir
}

// Decode turns UTF-8 or UTF-16 into UTF-8 with no byte order mark, and every line ending into \n. It
// does not guess at legacy code pages, since a wrong guess would name another file or host. An error
// is an [*Error].
func Decode(data []byte) ([]byte, error) {
	// Without a mark, UTF-16 shows by the zero byte of a first character that is ASCII.
	switch {
	case len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		data = fromUTF16(data, unicode.LittleEndian)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		data = fromUTF16(data, unicode.BigEndian)
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.TrimSuffix(data, []byte("\x1a")) // the end-of-file mark of DOS tools
	for _, ending := range [...]string{"\r\r\n", "\r\n", "\r"} {
		data = bytes.ReplaceAll(data, []byte(ending), []byte("\n"))
	}
	for i := 0; i < len(data); {
		c, n := utf8.DecodeRune(data[i:])
		if c == 0 || c == utf8.RuneError && n == 1 {
			return nil, errorAfter(data[:i], "this is not UTF-8 or UTF-16 text; save the file as UTF-8")
		}
		i += n
	}
	return data, nil
}

// fromUTF16 leaves an invalid byte at a fault, which Decode then reports. The library leaves U+FFFD, which a
// sound file may hold too.
func fromUTF16(data []byte, order unicode.Endianness) []byte {
	utf16 := unicode.UTF16(order, unicode.IgnoreBOM)
	text, _ := utf16.NewDecoder().Bytes(data)
	if again, _ := utf16.NewEncoder().Bytes(text); !bytes.Equal(again, data) {
		return bytes.Replace(text, []byte("\ufffd"), []byte{0xff}, 1)
	}
	return text
}
