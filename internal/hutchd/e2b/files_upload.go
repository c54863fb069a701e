package e2b

import (
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
)

const (
	// maxFile bounds one file of an upload, in bytes, and maxFiles their number.
	maxFile, maxFiles = 64 << 30, 10_000
	// maxPartHeader bounds what comes before a part's content. Package multipart alone would hold 10 MiB.
	maxPartHeader = 32 << 10
)

// uploaded describes a file that has been written.
type uploaded struct {
	Name     string            `json:"name"`
	Type     string            `json:"type"`
	Path     string            `json:"path"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// uploading is one request's files. Each appears whole or not at all, and those before a failure stay.
type uploading struct {
	*Handler
	request  *http.Request
	content  context.Context // with the account for the bytes on their way
	metadata map[string]string
	done     []uploaded
}

func (h *Handler) upload(w http.ResponseWriter, r *http.Request) error {
	u := &uploading{Handler: h, request: r, content: h.Streaming(r.Context())}
	if err := u.storeAll(); err != nil {
		discard(r.Body)
		return err
	}
	if err := h.confirm(r.Context(), visitOf(r.Context()).sandbox); err != nil {
		return err
	}
	reply(w, http.StatusOK, u.done)
	return nil
}

// discard reads on for a moment. A client that is still sending would see only a broken connection, and not why.
func discard(body io.Reader) {
	for end := time.Now().Add(2 * time.Second); time.Now().Before(end); {
		if _, err := io.CopyN(io.Discard, body, 32<<10); err != nil {
			return
		}
	}
}

func (u *uploading) storeAll() (err error) {
	r := u.request
	if u.metadata, err = metadataOf(r.Header); err != nil {
		return err
	}
	body, err := decompressed(r)
	if err != nil {
		return err
	}
	switch kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind {
	case "application/octet-stream":
		return u.store(r.URL.Query().Get("path"), body)
	case "multipart/form-data":
		return u.storeParts(body, parameters["boundary"])
	}
	return refuse(http.StatusBadRequest, "an upload's Content-Type must be multipart/form-data or application/octet-stream")
}

func metadataOf(header http.Header) (map[string]string, error) {
	metadata, size := map[string]string{}, 0
	for name, values := range header {
		key, ok := strings.CutPrefix(strings.ToLower(name), "x-metadata-")
		if !ok {
			continue
		}
		metadata[key], size = values[0], size+len(key)+len(values[0])
		if size > guestfs.MaxMetadata || strings.ContainsFunc(values[0], func(r rune) bool { return r < ' ' || r > '~' }) {
			return nil, refuse(http.StatusBadRequest, "a file's metadata must be printable ASCII, of at most %d bytes", guestfs.MaxMetadata)
		}
	}
	return metadata, nil
}

func decompressed(r *http.Request) (io.Reader, error) {
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		return r.Body, nil
	case "gzip":
		body, err := gzip.NewReader(r.Body)
		return body, unreadable(err)
	default:
		return nil, refuse(http.StatusBadRequest, "an upload cannot have the Content-Encoding %.100q; use gzip, or none", encoding)
	}
}

// unreadable blames the client for an error in reading its body.
func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return refuse(http.StatusBadRequest, "cannot read the upload: %.200v", err)
}

// storeParts takes a part's filename for its path, unless the address has one. A signature covers only that.
func (u *uploading) storeParts(body io.Reader, boundary string) error {
	fixed, limited := u.request.URL.Query().Get("path"), &io.LimitedReader{R: body}
	for parts := multipart.NewReader(limited, boundary); ; {
		limited.N = maxPartHeader
		part, err := parts.NextPart()
		switch {
		case err != nil && limited.N == 0:
			return refuse(http.StatusBadRequest, "a part's header may have %d bytes", maxPartHeader)
		case err == io.EOF && len(u.done) > 0:
			return nil
		case err != nil && err != io.EOF:
			return unreadable(err)
		case err != nil || part.FormName() != "file":
			return refuse(http.StatusBadRequest, `an upload needs one or more parts, each named "file"`)
		case len(u.done) == maxFiles:
			return refuse(http.StatusBadRequest, "an upload may have %d files, and those have been written; send the rest in another", maxFiles)
		case len(u.done) > 0 && fixed != "":
			return refuse(http.StatusBadRequest, "an upload with a path in its address takes one file; leave that out, and give each part a filename")
		}
		limited.N = math.MaxInt64
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")) // part.FileName would drop the directories
		if err := u.store(cmp.Or(fixed, disposition["filename"]), part); err != nil {
			return err
		}
	}
}

func (u *uploading) store(name string, content io.Reader) error {
	ctx := u.request.Context()
	v := visitOf(ctx)
	name, err := v.file(name)
	if err != nil {
		return err
	}
	if err := u.Take(ctx, 256+3*(2*int64(len(name))+weigh(u.metadata))); err != nil { // for the answer
		return err
	}
	source := http.MaxBytesReader(nil, io.NopCloser(clientsBytes{content}), maxFile)
	if err := v.agent.UploadWithMetadata(u.content, name, source, u.metadata); err != nil {
		return err
	}
	u.done = append(u.done, uploaded{path.Base(name), "file", name, u.metadata})
	return nil
}

// clientsBytes tells a broken body from a fault of the sandbox's.
type clientsBytes struct{ io.Reader }

func (c clientsBytes) Read(data []byte) (int, error) {
	n, err := c.Reader.Read(data)
	if err != io.EOF {
		err = unreadable(err)
	}
	return n, err
}
