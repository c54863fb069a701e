package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

const smallPart = budget.Small / 2

// Stat describes a file. For a directory it has a page of the entries whose names follow after. Here as in
// Upload and Download, a relative path starts in the machine's directory.
func (c *Client) Stat(ctx context.Context, path, after string) (file wire.File, err error) {
	_, err = c.do(ctx, call{method: http.MethodGet, path: "/files/stat", query: url.Values{"path": {path}, "after": {after}}}, &file)
	return file, err
}

// Upload makes or replaces a file, and the directories above it. The file appears whole, or not at all. One that
// replaces another keeps its mode, without set-id bits. executable adds x wherever there is r. On an
// interactive machine a symbolic link is followed. On any other it is replaced.
func (c *Client) Upload(ctx context.Context, path string, r io.Reader, executable bool) error {
	return c.upload(ctx, url.Values{"path": {path}, "executable": {strconv.FormatBool(executable)}}, r)
}

// UploadWithMetadata is [Client.Upload] for a file that appears with the extended attribute "user.e2b.KEY" for each
// key. Where the file system has no such attributes, it gives an [*Error] with status 501.
func (c *Client) UploadWithMetadata(ctx context.Context, path string, r io.Reader, metadata map[string]string) error {
	query := url.Values{"path": {path}}
	if len(metadata) > 0 {
		encoded, _ := json.Marshal(metadata) // strings cannot fail
		query.Set("metadata", string(encoded))
	}
	return c.upload(ctx, query, r)
}

func (c *Client) upload(ctx context.Context, query url.Values, r io.Reader) (err error) {
	query.Set("upload", rand.Text())
	request := call{method: http.MethodPut, path: "/files", query: query}
	defer func() {
		if err != nil {
			c.abort(ctx, request)
		}
	}()
	var chunk []byte
	account, brisk := budget.Of(ctx), false // most files are small
	for offset, more := int64(0), true; more; offset += int64(len(chunk)) {
		// A source that is slow, or a budget that is spent, makes for small parts, which need no room.
		size, began := smallPart, time.Now()
		if account == nil || brisk && account.Try(wire.MaxChunk) {
			size = wire.MaxChunk
		}
		if len(chunk) != size {
			chunk = make([]byte, size)
		}
		if request.body, err = fill(chunk, r); err != nil {
			return err
		}
		more, brisk = len(request.body) == size, time.Since(began) < time.Duration(size)*time.Second/wire.MaxChunk
		query["offset"], query["more"] = []string{number(offset)}, []string{strconv.FormatBool(more)}
		if _, err := c.do(ctx, request, nil); err != nil {
			return err
		}
		request.body = nil
		account.Clear()
	}
	return nil
}

// fill reads until buffer is full or r ends. With io.ReadFull, an r that broke off would look like one that ended.
func fill(buffer []byte, r io.Reader) ([]byte, error) {
	filled := 0
	for filled < len(buffer) {
		n, err := r.Read(buffer[filled:])
		filled += n
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return buffer[:filled], nil
}

// abort ends the transfer that request is a part of, even if ctx is done. If it fails, the transfer expires.
func (c *Client) abort(ctx context.Context, request call) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	request.query.Set("abort", "true")
	request.body = nil
	_, _ = c.do(ctx, request, nil)
}
