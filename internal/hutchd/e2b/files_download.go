package e2b

import (
	"compress/gzip"
	"context"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"

	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// compressorSize is about what a gzip.Writer holds.
const compressorSize = 1 << 20

func (h *Handler) download(w http.ResponseWriter, r *http.Request) error {
	ctx, v := h.Streaming(r.Context()), visitOf(r.Context())
	name, err := v.file(r.URL.Query().Get("path"))
	if err != nil {
		return err
	}
	// Clients list gzip among others by themselves. It stands alone only if the caller has asked for it.
	out := &attachment{ctx: ctx, w: w, name: path.Base(name), compress: r.Header.Get("Accept-Encoding") == "gzip"}
	if out.compress {
		if err := h.Take(r.Context(), compressorSize); err != nil {
			return err
		}
	}
	if !budget.Of(ctx).Try(wire.MaxChunk) { // a small file need not wait for the large ones
		file, err := v.agent.Stat(ctx, name, "")
		if err != nil {
			return err
		}
		if err := budget.Of(ctx).Take(ctx, max(0, min(file.Size, wire.MaxChunk))); err != nil {
			return err
		}
	}
	if err = v.agent.Download(ctx, name, out); err == nil {
		err = out.end()
	}
	if err != nil && out.body != nil {
		panic(http.ErrAbortHandler) // so that a part does not pass for the whole
	}
	return err
}

// attachment answers with a file's chunks. It begins with the first, so an error before that has a status.
type attachment struct {
	ctx      context.Context
	w        http.ResponseWriter
	name     string
	compress bool
	body     io.Writer
}

// begin tells browsers in three ways not to render the file. It is a guest's bytes, and this origin is the API's.
func (a *attachment) begin(first []byte) {
	header := a.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("Cache-Control", "no-store") // the address is the same for every sandbox
	a.body = a.w
	switch {
	case a.compress && len(first) > 0:
		header.Set("Content-Encoding", "gzip")
		a.body, _ = gzip.NewWriterLevel(a.w, gzip.BestSpeed) // the level is valid
	case len(first) < wire.MaxChunk:
		header.Set("Content-Length", strconv.Itoa(len(first)))
	}
}

// Write queues for room anew after each chunk, so a tenant's slow readers share a budget that is too small for all.
func (a *attachment) Write(chunk []byte) (int, error) {
	if a.body == nil {
		a.begin(chunk)
	}
	n, err := a.body.Write(chunk)
	if err != nil || len(chunk) < wire.MaxChunk {
		return n, err
	}
	budget.Of(a.ctx).Clear()
	return n, budget.Of(a.ctx).Take(a.ctx, wire.MaxChunk)
}

func (a *attachment) end() error {
	if compressor, ok := a.body.(*gzip.Writer); ok {
		return compressor.Close()
	}
	return nil
}
