package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/api"
)

const (
	// maxReplay is how much of an upload is kept, to be sent again.
	maxReplay = 64 << 20
	// maxStalls is how often a download may break without getting further.
	maxStalls = 5
)

// CreateMachine makes a machine once, and waits until it runs or has failed. If the wait is given up, a machine
// whose id the caller cannot know is removed.
func (s Server) CreateMachine(ctx context.Context, request api.MachineRequest) (api.Machine, error) {
	unnamed := request.ID == ""
	if unnamed {
		request.ID = newID()
	}
	machine, err := Ask(ctx, s, func(c *api.Client) (api.Machine, error) { return c.CreateMachine(ctx, request, 0) })
	for err == nil && (machine.State == "queued" || machine.State == "pending") {
		machine, err = inTurn(ctx, s, "see "+request.ID, func(c *api.Client) (api.Machine, error) { return c.Machine(ctx, request.ID, 30*time.Second) })
	}
	switch {
	case err != nil && unnamed && ctx.Err() != nil:
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), firstPatience)
		defer cancel()
		_ = s.DeleteMachine(brief, request.ID) // it may never have been made
	case errors.As(err, new(UnreachableError)) && s.answered.Load():
		err = fmt.Errorf("%w\nthe machine may have been made, with the id %s", err, request.ID)
	}
	return machine, err
}

// DeleteMachine removes a machine.
func (s Server) DeleteMachine(ctx context.Context, id string) error {
	return s.remove(ctx, func(c *api.Client) error { return c.DeleteMachine(ctx, id) })
}

// DeleteFile deletes a machine's file, and if recursive is set all that it holds.
func (s Server) DeleteFile(ctx context.Context, machine, path string, recursive bool) error {
	return s.remove(ctx, func(c *api.Client) error {
		if recursive {
			return c.DeleteTree(ctx, machine, path)
		}
		return c.DeleteFile(ctx, machine, path)
	})
}

// Upload makes or replaces a machine's file. One that breaks is sent again, if no more than 64 MiB had been read.
func (s Server) Upload(ctx context.Context, machine, path string, content io.Reader) error {
	return s.upload(ctx, content, func(c *api.Client, r io.Reader) error { return c.Upload(ctx, machine, path, r) })
}

// UploadExecutable is [Server.Upload] for a program.
func (s Server) UploadExecutable(ctx context.Context, machine, path string, content io.Reader) error {
	return s.upload(ctx, content, func(c *api.Client, r io.Reader) error { return c.UploadExecutable(ctx, machine, path, r) })
}

func (s Server) upload(ctx context.Context, content io.Reader, send func(*api.Client, io.Reader) error) error {
	source := &recording{from: content}
	err := Do(ctx, s, func(c *api.Client) error { return send(c, &replay{recording: source}) })
	if own, ok := errors.AsType[finalError](err); ok {
		return own.error // without the request's URL
	}
	return err
}

// A recording keeps the start of what is read from a stream.
type recording struct {
	mu   sync.Mutex // a request that has failed may still be reading
	from io.Reader
	kept []byte // all that was read, or nil
	read int64
	end  error
}

// A replay reads a recording from its start, and then the rest of its stream.
type replay struct {
	*recording
	at int64
}

func (r *replay) Read(data []byte) (n int, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.at < int64(len(r.kept)):
		n = copy(data, r.kept[r.at:])
	case r.at < r.read:
		return 0, finalError{UnreachableError{fmt.Errorf(
			"the connection broke after more than %d MiB of the upload, which is too much to send again; repeat the upload", maxReplay>>20)}}
	case r.end == io.EOF:
		return 0, io.EOF
	case r.end != nil:
		return 0, finalError{r.end}
	default:
		n, r.end = r.from.Read(data)
		r.read += int64(n)
		if r.read <= maxReplay {
			r.kept = append(r.kept, data[:n]...)
		} else {
			r.kept = nil
		}
	}
	r.at += int64(n)
	return n, nil
}

// Download copies a machine's file to w. One that breaks goes on, if the file still starts with what w has had.
func (s Server) Download(ctx context.Context, machine, path string, w io.Writer) error {
	had, stalls := &digest{Hash: sha256.New()}, 0
	_, err := Ask(ctx, s, func(c *api.Client) (none struct{}, _ error) {
		before := had.size
		rest := &resumption{to: io.MultiWriter(final(w), had), start: &digest{Hash: sha256.New()}, size: had.size, sum: had.Sum(nil)}
		err := c.Download(ctx, machine, path, rest)
		switch {
		case err == nil && rest.start.size < before:
			return none, errChanged()
		case had.size > before:
			stalls = 0
		case c.HTTP.Transport.(*contactTracker).answered:
			stalls++
		}
		if err != nil && stalls >= maxStalls {
			err = finalError{fmt.Errorf("the download keeps breaking after %d bytes: %w", had.size, err)}
		}
		return none, err
	})
	return err
}

func errChanged() error {
	return finalError{errors.New("the download broke, and the file has changed since; download it again")}
}

// A digest knows how much it has summed.
type digest struct {
	hash.Hash
	size int64
}

func (d *digest) Write(data []byte) (int, error) {
	d.size += int64(len(data))
	return d.Hash.Write(data)
}

// A resumption passes on what follows the first size bytes, provided that those have the sum.
type resumption struct {
	to    io.Writer
	start *digest
	size  int64
	sum   []byte
}

func (r *resumption) Write(data []byte) (int, error) {
	known := int(min(int64(len(data)), r.size-r.start.size))
	if known > 0 {
		_, _ = r.start.Write(data[:known])
		if r.start.size == r.size && !bytes.Equal(r.start.Sum(nil), r.sum) {
			return 0, errChanged()
		}
	}
	n, err := r.to.Write(data[known:])
	return known + n, err
}
