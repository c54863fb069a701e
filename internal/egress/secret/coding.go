package secret

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// limitCodings keeps a request from asking for a content coding that cannot be scrubbed.
func limitCodings(h http.Header) {
	if h["Accept-Encoding"] == nil {
		return
	}
	var kept []string
	for item := range strings.SplitSeq(strings.Join(h["Accept-Encoding"], ","), ",") {
		name, _, _ := strings.Cut(item, ";")
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "gzip", "deflate", "identity":
			kept = append(kept, strings.TrimSpace(item))
		}
	}
	if kept == nil {
		kept = []string{"identity"}
	}
	h.Set("Accept-Encoding", strings.Join(kept, ", "))
}

// codingOf returns "gzip", "deflate" or "" for a response, and an error if its body cannot be read.
func codingOf(h http.Header) (string, error) {
	switch name := strings.Join(h["Content-Encoding"], ","); strings.ToLower(name) {
	case "", "identity", "none", "utf-8": // the last two are common mistakes for the first
		return "", nil
	case "gzip", "x-gzip":
		return "gzip", nil
	case "deflate":
		return "deflate", nil
	default:
		return "", fmt.Errorf("the response has the encoding %q, which cannot be checked for secrets", name)
	}
}

// scrubBody copies a body. A compressed one is unpacked, scrubbed and packed again as it streams.
func scrubBody(echoes []echo, coding string, dst io.Writer, body io.Reader) error {
	if coding == "" {
		return scrubCopy(echoes, dst, body)
	}
	src := bufio.NewReader(body)
	magic, err := src.Peek(2)
	if len(magic) == 0 && errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	var (
		plain  io.Reader
		packer interface {
			io.WriteCloser
			Flush() error
		}
		out = bufio.NewWriterSize(dst, 32<<10) // packers write in crumbs
	)
	switch {
	case coding == "gzip":
		plain, err = gzip.NewReader(src)
		packer, _ = gzip.NewWriterLevel(out, flate.BestSpeed)
	case magic[0]&0x0f == 8 && (int(magic[0])<<8|int(magic[1]))%31 == 0:
		plain, err = zlib.NewReader(src)
		packer, _ = zlib.NewWriterLevel(out, flate.BestSpeed)
	default: // some servers leave out zlib's wrapping
		plain = flate.NewReader(src)
		packer, _ = flate.NewWriter(out, flate.BestSpeed)
	}
	if err != nil {
		return err
	}
	err = scrubCopy(echoes, writerFunc(func(p []byte) (int, error) {
		n, err := packer.Write(p)
		return n, errors.Join(err, packer.Flush(), out.Flush())
	}), plain)
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, src); err != nil { // trailers arrive only at the body's very end
		return err
	}
	return errors.Join(packer.Close(), out.Flush())
}
