// Package compress compresses and decompresses, for the embedded runtime.
//
// JavaScript makes a coder, and calls step until its input is used up. Each step gives a bounded piece, so that the whole
// of a large output is only ever in JavaScript's heap, which has a limit.
package compress

import (
	"hash/crc32"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// Functions gives the set "compress".
func Functions() builtin.Functions {
	return builtin.Functions{
		"encoder": newEncoder,
		"decoder": newDecoder,
		"step":    coder.step,
		"close":   coder.close,
		"tune":    (*encoder).tune,
		"crc32":   func(data []byte, sum uint32) uint32 { return crc32.Update(sum, crc32.IEEETable, data) },
	}
}

// A format is a kind of compressed data.
type format string

const (
	formatRaw    format = "raw"
	formatZlib   format = "zlib"
	formatGzip   format = "gzip"
	formatEither format = "either" // gzip or zlib; only for decoding
	formatBrotli format = "brotli"
)

// options says what coder to make. JavaScript has checked their ranges.
type options struct {
	Format     format `json:"format"`
	Dictionary []byte `json:"dictionary"`
	// Level is as in package flate, or Brotli's quality.
	Level      int `json:"level"`
	WindowBits int `json:"windowBits"`
}

// A flush says what is to follow a step's input. They are numbered as in zlib.
type flush int

const (
	flushNone   flush = 0
	flushSync   flush = 2 // all so far can be decoded
	flushFull   flush = 3 // and what follows can be decoded without it
	flushFinish flush = 4 // there is no more
	// flushCut tells a decoder that there is no more, and to give what it has if the data is incomplete.
	flushCut flush = 6
)

// maxPiece is about the most that a step gives.
const maxPiece = 1 << 20

// progress is the result of a step.
type progress struct {
	Output []byte `json:"output"`
	// Used counts the bytes of input that were taken.
	Used int `json:"used"`
	// More asks for another step, with the rest of the input.
	More bool `json:"more"`
	// Done says that the compressed data is complete. Input that is left is no part of it.
	Done bool `json:"done"`
}

type coder interface {
	// step keeps none of the input. A decoder gives at most limit bytes, and an encoder takes at most that many.
	step(input []byte, then flush, limit int) (progress, error)
	close()
}
