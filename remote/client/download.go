package client

import (
	"context"
	"crypto/rand"
	"hash/maphash"
	"io"
	"net/http"
	"net/url"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Download copies a regular file to w, as it was when the download began, or else gives an error. A file that
// is only appended to comes at the length that it had then. It writes only bytes that it has verified, and
// only those of that one version.
func (c *Client) Download(ctx context.Context, path string, w io.Writer) error {
	query := url.Values{"path": {path}, "download": {rand.Text()}}
	request := call{method: http.MethodGet, path: "/files/download", query: query}
	for offset := int64(0); ; offset += wire.MaxChunk {
		query.Set("offset", number(offset))
		data, err := c.do(ctx, request, nil)
		switch {
		case offset == 0 && lacksRoute(err):
			return c.downloadTwice(ctx, path, w)
		case offset == 0 && (len(data) == wire.MaxChunk || ctx.Err() != nil): // the agent may be holding the file
			defer c.abort(ctx, request)
		}
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil || len(data) < wire.MaxChunk {
			return err
		}
	}
}

// downloadTwice is for an agent that serves each chunk from whatever file is there. The first pass takes a sum
// of each, and the second writes those that have not changed.
func (c *Client) downloadTwice(ctx context.Context, path string, w io.Writer) error {
	changed := &Error{http.StatusConflict, path + ": it changed while it was being read; try again, or download a copy", true}
	before, err := c.Stat(ctx, path, "")
	if err != nil {
		return err
	}
	eachChunk := func(use func(index int64, data []byte) error) error {
		for offset := int64(0); offset == 0 || offset < before.Size; offset += wire.MaxChunk {
			data, err := c.do(ctx, call{method: http.MethodGet, path: "/files", query: url.Values{"path": {path}, "offset": {number(offset)}}}, nil)
			size := max(0, min(wire.MaxChunk, before.Size-offset))
			if err != nil {
				return err
			} else if int64(len(data)) < size {
				return changed
			}
			if err := use(offset/wire.MaxChunk, data[:size]); err != nil {
				return err
			}
		}
		return nil
	}

	seed, sums := maphash.MakeSeed(), []uint64(nil)
	err = eachChunk(func(_ int64, data []byte) error {
		sums = append(sums, maphash.Bytes(seed, data))
		return nil
	})
	if err != nil {
		return err
	}
	after, err := c.Stat(ctx, path, "")
	if err != nil {
		return err
	} else if after.Size < before.Size || after.Size == before.Size && after.ModTime != before.ModTime {
		return changed
	}
	return eachChunk(func(index int64, data []byte) error {
		if maphash.Bytes(seed, data) != sums[index] {
			return changed
		}
		_, err := w.Write(data)
		return err
	})
}
