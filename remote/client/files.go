package client

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Stat describes a file. For a directory it has a page of the entries whose names follow after. Here as in
// Upload and Download, a relative path starts in the machine's directory.
func (c *Client) Stat(ctx context.Context, path, after string) (file wire.File, err error) {
	_, err = c.do(ctx, call{method: http.MethodGet, path: "/files/stat", query: url.Values{"path": {path}, "after": {after}}}, &file)
	return file, err
}

// Download copies a regular file to w. It writes only bytes that it has verified.
func (c *Client) Download(ctx context.Context, path string, w io.Writer) error {
	for offset := int64(0); ; offset += wire.MaxChunk {
		data, err := c.do(ctx, call{method: http.MethodGet, path: "/files", query: url.Values{"path": {path}, "offset": {number(offset)}}}, nil)
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil || len(data) < wire.MaxChunk {
			return err
		}
	}
}

// Upload makes or replaces a file, and the directories above it. The file appears whole, or not at all.
func (c *Client) Upload(ctx context.Context, path string, r io.Reader, executable bool) (err error) {
	query := url.Values{"path": {path}, "upload": {rand.Text()}, "executable": {strconv.FormatBool(executable)}}
	defer func() {
		if err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			query.Set("abort", "true")
			_, _ = c.do(ctx, call{method: http.MethodPut, path: "/files", query: query}, nil)
		}
	}()
	for offset, more := int64(0), true; more; offset += wire.MaxChunk {
		part, err := io.ReadAll(io.LimitReader(r, wire.MaxChunk))
		if err != nil {
			return err
		}
		more = len(part) == wire.MaxChunk
		query["offset"], query["more"] = []string{number(offset)}, []string{strconv.FormatBool(more)}
		if _, err := c.do(ctx, call{method: http.MethodPut, path: "/files", query: query, body: part}, nil); err != nil {
			return err
		}
	}
	return nil
}
