package compress

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"io"

	"github.com/andybalholm/brotli"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

const maxWindowBits = 15

// defaultLevel is one below zlib's. At 6 package flate takes about 1.5 times as long on text, to save about 1%.
const defaultLevel = 5

// An encoder writes the headers of gzip and zlib itself, so that it can start its compressor afresh in the middle of the data.
// That is how it makes a full flush, changes its level, and keeps to a small window. It writes to memory, which can't fail.
type encoder struct {
	options
	out bytes.Buffer
	// compressor is nil until it is needed. It takes about a megabyte.
	compressor interface {
		io.WriteCloser
		Flush() error
	}
	sum hash.Hash32
	// size counts all the input, and fed what the compressor has had since it started.
	size, fed int
	done      bool
}

func newEncoder(o options) (*encoder, error) {
	e := &encoder{options: o}
	e.Dictionary = nil // it is JavaScript's memory
	switch o.Format {
	case formatGzip:
		const deflate, unix = 8, 3
		e.sum = crc32.NewIEEE()
		e.out.Write([]byte{0x1f, 0x8b, deflate, 0, 0, 0, 0, 0, 0, unix})
	case formatZlib:
		e.sum = adler32.New()
		e.out.Write(zlibHeader(o))
	case formatRaw, formatBrotli:
	default:
		return nil, builtin.Errorf("TypeError", "%q is no format to compress to", o.Format)
	}
	if len(o.Dictionary) > 0 && o.Format != formatGzip {
		return e, e.prime(o.Dictionary)
	}
	return e, nil
}

// prime compresses a dictionary, and drops the result. With flate.NewWriterDict a stored first block would hold the dictionary.
func (e *encoder) prime(dictionary []byte) error {
	if err := e.start(); err != nil {
		return err
	}
	header := e.out.Len()
	e.fed, _ = e.compressor.Write(dictionary[max(len(dictionary)-1<<e.WindowBits, 0):])
	_ = e.compressor.Flush()
	e.out.Truncate(header)
	return nil
}

// zlibHeader follows RFC 1950.
func zlibHeader(o options) []byte {
	const deflate, hasDictionary = 8, 1 << 5
	var effort uint16
	switch {
	case o.Level == flate.DefaultCompression || o.Level == 6:
		effort = 2
	case o.Level > 6:
		effort = 3
	case o.Level > 1:
		effort = 1
	}
	fields := uint16(o.WindowBits-8)<<12 | deflate<<8 | effort<<6
	if len(o.Dictionary) > 0 {
		fields |= hasDictionary
	}
	header := binary.BigEndian.AppendUint16(nil, fields+31-fields%31)
	if len(o.Dictionary) > 0 {
		header = binary.BigEndian.AppendUint32(header, adler32.Checksum(o.Dictionary))
	}
	return header
}

func (e *encoder) step(input []byte, then flush, limit int) (progress, error) {
	if e.done {
		return progress{Done: true}, nil
	}
	if err := e.start(); err != nil {
		return progress{}, err
	}
	piece := input[:min(len(input), max(limit, 1), maxPiece)]
	e.write(piece)
	more := len(piece) < len(input)
	switch {
	case more || then == flushNone:
	case then == flushFinish:
		e.finish()
	case then == flushFull:
		e.forget()
	default:
		_ = e.compressor.Flush()
	}
	return progress{Output: e.out.Next(e.out.Len()), Used: len(piece), More: more, Done: e.done}, nil
}

func (e *encoder) start() error {
	switch {
	case e.compressor != nil:
	case e.Format == formatBrotli:
		e.compressor = brotli.NewWriterOptions(&e.out, brotli.WriterOptions{Quality: e.Level, LGWin: e.WindowBits})
	default:
		if e.Level == flate.DefaultCompression {
			e.Level = defaultLevel
		}
		w, err := flate.NewWriter(&e.out, e.Level)
		if err != nil {
			return err
		}
		e.compressor = w
	}
	return nil
}

func (e *encoder) write(data []byte) {
	e.size += len(data)
	if e.sum != nil {
		_, _ = e.sum.Write(data)
	}
	// Package flate has one size of window. It can't refer further back than its start, though.
	for window := 1 << max(e.WindowBits, 8); e.WindowBits < maxWindowBits && e.Format != formatBrotli && e.fed+len(data) > window; {
		fits := window - e.fed
		_, _ = e.compressor.Write(data[:fits])
		data = data[fits:]
		e.forget()
	}
	_, _ = e.compressor.Write(data)
	e.fed += len(data)
}

// forget flushes, and lets nothing that follows refer to what came before.
func (e *encoder) forget() {
	_ = e.compressor.Flush()
	if w, ok := e.compressor.(*flate.Writer); ok {
		w.Reset(&e.out)
		e.fed = 0
	}
}

func (e *encoder) finish() {
	_ = e.compressor.Close()
	switch e.Format {
	case formatGzip:
		e.out.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, e.sum.Sum32()), uint32(e.size)))
	case formatZlib:
		e.out.Write(e.sum.Sum(nil))
	}
	e.close()
}

// tune changes the level, for the input that follows. The last step must have flushed.
func (e *encoder) tune(level int) {
	e.Level, e.compressor, e.fed = level, nil, 0
}

func (e *encoder) close() { e.compressor, e.done = nil, true }
