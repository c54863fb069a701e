package compress

import (
	"bytes"
	"runtime"
	"testing"
	"time"
)

// run gives a coder its input in pieces, and wipes each, as JavaScript may.
func run(t *testing.T, c coder, input []byte, size int) (output []byte, err error) {
	defer c.close()
	const limit = 100
	for last := false; !last; {
		piece, then := bytes.Clone(input[:min(size, len(input))]), flushNone
		input = input[len(piece):]
		last = len(input) == 0
		if last {
			then = flushFinish
		}
		for more := true; more; {
			p, err := c.step(piece, then, limit)
			if err != nil {
				return output, err
			}
			if _, decodes := c.(*decoder); decodes && len(p.Output) > limit {
				t.Fatalf("a step gave %d bytes", len(p.Output))
			}
			clear(piece[:p.Used])
			output, piece, more = append(output, p.Output...), piece[p.Used:], p.More
			if len(output) > 1<<20 {
				t.Skip("a bomb")
			}
		}
	}
	return output, nil
}

func pack(t *testing.T, o options, data []byte, size int) []byte {
	e, err := newEncoder(o)
	if err != nil {
		t.Fatal(err)
	}
	packed, _ := run(t, e, data, size)
	return packed
}

// Data comes back from a round trip. Taken as compressed, it gives the same however it is split.
func FuzzCoders(f *testing.F) {
	formats := []format{formatRaw, formatZlib, formatGzip, formatBrotli}
	for kind := range uint8(len(formats)) {
		f.Add(bytes.Repeat([]byte("abcdefg"), 300), []byte("cdefg"), kind, kind*60)
		f.Add([]byte("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00\x1f"), []byte{}, kind, uint8(0))
	}
	f.Fuzz(func(t *testing.T, data, dictionary []byte, kind, size uint8) {
		o := options{Format: formats[int(kind)%len(formats)], Level: int(kind) % 10, WindowBits: 10 + int(size)%6}
		if o.Format != formatBrotli {
			o.Dictionary = dictionary
		}
		pieces := int(size) + 1
		restored, err := run(t, newDecoder(o), pack(t, o, data, pieces), pieces)
		if err != nil || !bytes.Equal(restored, data) {
			t.Fatalf("restored %q: %v", restored, err)
		}
		whole, wholeErr := run(t, newDecoder(o), data, len(data))
		split, splitErr := run(t, newDecoder(o), data, pieces)
		if (wholeErr == nil) != (splitErr == nil) || wholeErr == nil && !bytes.Equal(whole, split) {
			t.Fatalf("whole: %q, %v; split: %q, %v", whole, wholeErr, split, splitErr)
		}
	})
}

func TestDroppedDecodersLeaveNoGoroutine(t *testing.T) {
	o := options{Format: formatGzip, Level: 1, WindowBits: maxWindowBits}
	packed := pack(t, o, make([]byte, 1<<17), 1<<17)
	before := runtime.NumGoroutine()
	for _, input := range [][]byte{nil, packed[:20], packed} { // waiting for input, and for room
		for range 10 {
			if _, err := newDecoder(o).step(input, flushNone, 100); err != nil {
				t.Fatal(err)
			}
		}
	}
	for tries := 0; runtime.NumGoroutine() > before; tries++ {
		if tries == 3000 {
			t.Fatalf("%d goroutines are left", runtime.NumGoroutine()-before)
		}
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
}
