package bridge

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// A reader turns a stream into messages, joining chunks on the way.
type reader struct {
	in     *bufio.Reader
	limits Limits

	joined  []byte // the chunks of the unfinished message
	nesting nesting
}

func newReader(r io.Reader, limits Limits) *reader {
	return &reader{in: bufio.NewReaderSize(r, 16<<10), limits: limits}
}

// next returns the next whole message, in memory of its own.
func (r *reader) next() (message, error) {
	for {
		line, err := r.line()
		if err != nil {
			return message{}, err
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		m, err := decodeMessage(line)
		if err == nil && m.method == methodChunk {
			var text []byte
			if text, err = r.join(m.params); err == nil && text == nil {
				continue
			}
			if err == nil {
				m, err = decodeMessage(text)
			}
			if err == nil && m.method == methodChunk {
				err = violation("chunks hold a chunk")
			}
		}
		if err == nil && m.size > r.limits.Message {
			err = r.tooLarge()
		}
		return m, err
	}
}

// line reads a frame, and gives up as soon as it is too long or too deep.
func (r *reader) line() ([]byte, error) {
	var line []byte
	var n nesting
	for {
		piece, err := r.in.ReadSlice('\n')
		if err == nil {
			piece = piece[:len(piece)-1]
		}
		if len(line)+len(piece) > MaxFrame {
			return nil, violation(fmt.Sprintf("a line is longer than %d bytes; send it in chunks", MaxFrame))
		}
		if !n.within(piece, r.limits.Depth) {
			return nil, r.tooDeep()
		}
		line = append(line, piece...)
		if err == nil {
			return line, nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, fmt.Errorf("%w: %w", ErrClosed, err)
		}
	}
}

// join adds a chunk. After the last one it returns the message's text.
func (r *reader) join(params []byte) ([]byte, error) {
	var data string
	var last bool
	for name, value := range Members(params) {
		switch name {
		case "data":
			data = Text(value)
		case "last":
			last = string(value) == "true"
		}
	}
	if data == "" {
		return nil, violation("a chunk has no data")
	}
	start := len(r.joined)
	if start+len(data) > r.limits.Message {
		return nil, r.tooLarge()
	}
	r.joined = append(r.joined, data...)
	if !r.nesting.within(r.joined[start:], r.limits.Depth) {
		return nil, r.tooDeep()
	}
	if !last {
		return nil, nil
	}
	text := r.joined
	r.joined, r.nesting = nil, nesting{}
	return text, nil
}

func (r *reader) tooLarge() error {
	return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, r.limits.Message)
}

func (r *reader) tooDeep() error {
	return fmt.Errorf("%w: the limit is %d levels", ErrTooDeep, r.limits.Depth)
}

// fitsFrame reports whether a line from encodeMessage needs no chunks.
func fitsFrame(line []byte) bool { return len(line) <= MaxFrame+1 }

// chunks are what is left to write of a long message.
type chunks struct {
	text  []byte
	frame []byte // is used again for each
}

func chunksOf(line []byte) chunks { return chunks{text: line[:len(line)-1]} }

// writeNext writes a chunk. After the last one, or a failure, nothing is left.
func (c *chunks) writeNext(w io.Writer) {
	n := min(chunkSize, len(c.text))
	for n < len(c.text) && !utf8.RuneStart(c.text[n]) {
		n--
	}
	frame := append(c.frame[:0], `{"jsonrpc":"2.0","method":"`+methodChunk+`","params":{"data":"`...)
	for _, b := range c.text[:n] {
		// Compact JSON holds no control characters, so only these need escaping.
		if b == '"' || b == '\\' {
			frame = append(frame, '\\')
		}
		frame = append(frame, b)
	}
	c.text = c.text[n:]
	c.frame = fmt.Appendf(frame, "\",\"last\":%t}}\n", len(c.text) == 0)
	if _, err := w.Write(c.frame); err != nil || len(c.text) == 0 {
		*c = chunks{}
	}
}

func (c *chunks) writeAll(w io.Writer) {
	for len(c.text) > 0 {
		c.writeNext(w)
	}
}
