package server

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
)

// jsonWriter writes long strings piece by piece, where encoding/json would hold all of one, at up to six times its
// size. It keeps its first error.
type jsonWriter struct {
	w   io.Writer
	err error
}

func (j *jsonWriter) Write(data []byte) (n int, _ error) {
	if j.err == nil {
		n, j.err = j.w.Write(data)
	}
	return n, j.err
}

func (j *jsonWriter) raw(text string) { _, _ = io.WriteString(j, text) }

// encode gives a value as JSON on one line.
func (j *jsonWriter) encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil && j.err == nil {
		j.err = err
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// text writes all that r has. If that was cut short, a part of a character at its end is left out.
func (j *jsonWriter) text(r io.Reader, cut bool) {
	j.raw(`"`)
	var pending bytes.Buffer
	for more := true; more && j.err == nil; {
		_, err := io.CopyN(&pending, r, piece)
		if more = err == nil; !more && err != io.EOF {
			j.err = err
		}
		part := pending.Bytes()
		if more || cut {
			part = utf8text.Whole(part)
		}
		quoted := j.encode(string(pending.Next(len(part))))
		_, _ = j.Write(quoted[1 : len(quoted)-1])
	}
	j.raw(`"`)
}

func (j *jsonWriter) base64(data []byte) {
	j.raw(`"`)
	var encoded []byte
	for part := range slices.Chunk(data, piece/4*3) {
		encoded = base64.StdEncoding.AppendEncode(encoded[:0], part)
		_, _ = j.Write(encoded)
	}
	j.raw(`"`)
}
