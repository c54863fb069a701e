package compress

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"iter"
	"runtime"
	"strings"

	"github.com/andybalholm/brotli"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// A decoder runs a reader, which pulls its input, as a coroutine that pauses when the input runs out or the output is full.
// The coroutine refers only to the exchange, so that a decoder that JavaScript drops can be collected, and end it.
type decoder struct {
	*exchange
	resume func() (struct{}, bool)
	stop   func()
}

// An exchange is what a step and the coroutine share. To the coroutine it is the compressed data.
type exchange struct {
	// input is JavaScript's memory, and is set only during a step.
	input []byte
	// peeked was taken from the input, and is still to be read.
	peeked []byte
	// last says that no input will follow.
	last bool
	// output is filled up to its capacity.
	output []byte
	pause  func(struct{}) bool
	// hungry says why the coroutine paused.
	hungry bool
	done   bool
	err    *builtin.Error
}

const codeIncomplete = "Z_BUF_ERROR"

func newDecoder(o options) *decoder {
	o.Dictionary = bytes.Clone(o.Dictionary)
	x := new(exchange)
	d := &decoder{exchange: x}
	d.resume, d.stop = iter.Pull(func(pause func(struct{}) bool) {
		x.pause = pause
		x.err = explain(x.decode(o), o)
		x.done = true
	})
	runtime.AddCleanup(d, func(stop func()) { stop() }, d.stop)
	return d
}

func (d *decoder) step(input []byte, then flush, limit int) (progress, error) {
	// Most data is small, so the room for output starts small, and grows while it is filled.
	limit = min(max(limit, 1), maxPiece, max(cap(d.output), 16<<10, 4*len(d.output)))
	if cap(d.output) != limit {
		d.output = make([]byte, 0, limit)
	}
	d.input, d.output, d.last = input, d.output[:0], then == flushFinish || then == flushCut
	d.resume()
	result := progress{Output: d.output, Used: len(input) - len(d.input)}
	d.input = nil
	runtime.KeepAlive(d)

	switch {
	case !d.done:
		result.More = !d.hungry
	case d.err == nil || then == flushCut && d.err.Code == codeIncomplete:
		result.Done = true
	case len(result.Output) > 0:
		result.More = true // the error comes with the next step
	default:
		return progress{}, d.err
	}
	return result, nil
}

func (d *decoder) close() { d.stop() }

// await reports whether there is input, once there is or never will be.
func (x *exchange) await() bool {
	for len(x.input) == 0 {
		x.hungry = true
		if x.last || !x.pause(struct{}{}) {
			return false
		}
	}
	return true
}

// ReadByte keeps package flate from reading ahead, so that what follows the data is left.
func (x *exchange) ReadByte() (byte, error) {
	from := &x.input
	if len(x.peeked) > 0 {
		from = &x.peeked
	} else if len(x.input) == 0 && !x.await() {
		return 0, io.EOF
	}
	b := (*from)[0]
	*from = (*from)[1:]
	return b, nil
}

func (x *exchange) Read(p []byte) (int, error) {
	from := &x.input
	if len(x.peeked) > 0 {
		from = &x.peeked
	} else if !x.await() {
		return 0, io.EOF
	}
	n := copy(p, *from)
	*from = (*from)[n:]
	return n, nil
}

// startsGzip looks at the next two bytes, and leaves them to be read.
func (x *exchange) startsGzip() (bool, error) {
	magic := make([]byte, 2)
	_, err := io.ReadFull(x, magic)
	x.peeked = magic
	return string(magic) == "\x1f\x8b", err
}

// emit passes on all that a reader gives.
func (x *exchange) emit(r io.Reader) error {
	// A read may pause for input, and the next step has other output, so it can't go there directly.
	buffer := make([]byte, 32<<10)
	for {
		n, err := r.Read(buffer)
		for data := buffer[:n]; len(data) > 0; {
			if len(x.output) == cap(x.output) {
				x.hungry = false
				if !x.pause(struct{}{}) {
					return io.ErrClosedPipe
				}
			}
			fits := min(len(data), cap(x.output)-len(x.output))
			x.output, data = append(x.output, data[:fits]...), data[fits:]
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (x *exchange) decode(o options) error {
	switch o.Format {
	case formatRaw:
		return x.emit(flate.NewReaderDict(x, o.Dictionary))
	case formatBrotli:
		return x.emit(brotli.NewReader(x))
	}
	isGzip, err := x.startsGzip()
	switch {
	case err != nil:
		return err
	case o.Format == formatGzip || o.Format == formatEither && isGzip:
		return x.decodeMembers()
	}
	r, err := zlib.NewReaderDict(x, o.Dictionary)
	if err != nil {
		return err
	}
	return x.emit(r)
}

// decodeMembers reads gzip data. As in Node, another member must follow the first unless a zero does, which is padding.
func (x *exchange) decodeMembers() error {
	for r := new(gzip.Reader); ; {
		isGzip, err := x.startsGzip()
		if err != nil {
			return err
		}
		if !isGzip {
			return gzip.ErrHeader
		}
		if err := r.Reset(x); err != nil {
			return err
		}
		r.Multistream(false)
		if err := x.emit(r); err != nil || !x.await() || x.input[0] == 0 {
			return err
		}
	}
}

// explain gives a reader's error the code that Node has for it.
func explain(err error, o options) *builtin.Error {
	code, message := "Z_DATA_ERROR", "invalid compressed data"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		code, message = codeIncomplete, "unexpected end of file"
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, zlib.ErrHeader):
		message = "incorrect header check"
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, zlib.ErrChecksum):
		message = "incorrect data check"
	case errors.Is(err, zlib.ErrDictionary) && len(o.Dictionary) == 0:
		code, message = "Z_NEED_DICT", "Missing dictionary"
	case errors.Is(err, zlib.ErrDictionary):
		code, message = "Z_NEED_DICT", "Bad dictionary"
	case o.Format == formatBrotli: // its errors can be told apart only by their text
		reason := strings.TrimPrefix(err.Error(), "brotli: ")
		if reason == "excessive input" {
			return nil
		}
		code, message = "ERR__ERROR_FORMAT_"+reason, "Decompression failed"
	}
	return &builtin.Error{Code: code, Message: message}
}
