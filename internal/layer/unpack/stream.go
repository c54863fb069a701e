package unpack

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/hutch-sandbox/hutch/internal/reexec/lateinit"
)

// maxWindow is the most memory that a zstd stream may ask for. It is the limit of the zstd program too.
const maxWindow = 128 << 20

// Decompress gives the content of a stream that is plain, or compressed by gzip or zstd. It goes by the first bytes, since
// media types are often wrong. Closing the result does not close r.
func Decompress(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	start, err := buffered.Peek(10)
	if err != nil && err != io.EOF {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b\x08")):
		return gzip.NewReader(buffered)
	case isZstd(start):
		lateinit.Run()
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case bytes.HasPrefix(start, []byte("\xfd7zXZ\x00")):
		return nil, errors.New("it is compressed by xz; use gzip, zstd or a plain tar file")
	case bytes.HasPrefix(start, []byte("BZh")) && bytes.HasSuffix(start, []byte("1AY&SY")):
		return nil, errors.New("it is compressed by bzip2; use gzip, zstd or a plain tar file")
	}
	return io.NopCloser(buffered), nil
}

// isZstd knows a frame of data, and one that is to be skipped.
func isZstd(start []byte) bool {
	if len(start) < 4 {
		return false
	}
	return string(start[:4]) == "\x28\xb5\x2f\xfd" || start[0]&0xf0 == 0x50 && string(start[1:4]) == "\x2a\x4d\x18"
}

// Bound gives a reader that fails with [ErrBytes] after limit bytes, and with the cause of ctx once that is done.
func Bound(ctx context.Context, r io.Reader, limit int64) io.Reader {
	return &bounded{ctx: ctx, reader: r, left: limit}
}

type bounded struct {
	ctx    context.Context
	reader io.Reader
	left   int64
}

func (b *bounded) Read(p []byte) (int, error) {
	if b.ctx.Err() != nil {
		return 0, context.Cause(b.ctx)
	}
	if b.left < 0 {
		return 0, ErrBytes
	}
	n, err := b.reader.Read(p)
	b.left -= int64(n)
	if b.left < 0 {
		return 0, ErrBytes
	}
	return n, err
}
