// Package textfile reads configuration files as editors and shells really save them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/config/units"
)

// Error is a fault at one line of a text.
type Error struct {
	Line int // from 1
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// errorAfter places a fault on the line where the text before it ends.
func errorAfter(before []byte, message string) error {
	return &Error{Line: 1 + bytes.Count(before, []byte("\n")), Err: errors.New(message)}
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

// Decode turns UTF-8 or UTF-16 into UTF-8 with no byte order mark, and every line ending into \n. It
// does not guess at legacy code pages, since a wrong guess would name another file or host. An error
// is an [*Error].
func Decode(data []byte) ([]byte, error) {
	// Without a mark, UTF-16 shows by the zero byte of a first character that is ASCII.
	switch {
	case len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		data = fromUTF16(data, binary.LittleEndian)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		data = fromUTF16(data, binary.BigEndian)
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

// fromUTF16 ends its result with an invalid byte at the first fault, which Decode then reports.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	out := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		c := rune(order.Uint16(data))
		if utf16.IsSurrogate(c) {
			if len(data) < 4 {
				break
			}
			data = data[2:]
			if c = utf16.DecodeRune(c, rune(order.Uint16(data))); c == utf8.RuneError {
				break
			}
		}
		out = utf8.AppendRune(out, c)
	}
	if len(data) > 0 {
		out = append(out, 0xff)
	}
	return out
}
