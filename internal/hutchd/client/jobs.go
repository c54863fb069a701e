package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/api"
)

// NoOutput is the place in a stream that is after all of a job's output.
const NoOutput = 1 << 62

// newID names a request, so that it can be repeated.
func newID() string { return strings.ToLower(rand.Text()[:12]) }

// Submit has a job run once, however often the request must be sent.
func (s Server) Submit(ctx context.Context, request api.ExecRequest) (api.Exec, error) {
	if request.ID == "" {
		request.ID = newID()
	}
	sent := false
	job, err := Ask(ctx, s, func(c *api.Client) (api.Exec, error) {
		job, err := c.Submit(ctx, request, 0)
		sent = sent || !neverSent(err)
		return job, err
	})
	if sent && errors.As(err, new(UnreachableError)) {
		err = fmt.Errorf("%w\nthe job may have been accepted, with the id %s", err, request.ID)
	}
	return job, err
}

// Read delivers each byte of a job's output once, and gives its state. It waits for its turn among a tenant's streams.
func (s Server) Read(ctx context.Context, id string, stream api.Stream) (api.Exec, error) {
	stream.Stdout, stream.Stderr = final(stream.Stdout), final(stream.Stderr)
	return inTurn(ctx, s, "read "+id, func(c *api.Client) (api.Exec, error) { return c.Read(ctx, id, &stream) })
}

// inTurn is Ask for a request that stays open, of which a tenant may have only so many.
func inTurn[T any](ctx context.Context, s Server, what string, request func(*api.Client) (T, error)) (T, error) {
	for told := false; ; told = true {
		answer, err := Ask(ctx, s, request)
		if !refusedWith(err, http.StatusTooManyRequests) {
			return answer, err
		} else if !told {
			s.say("waiting to %s: %v", what, err)
		}
		sleep(ctx, time.Second)
	}
}

// final keeps a writer's failure from being taken for the server's.
func final(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return finalWriter{w}
}

type finalWriter struct{ to io.Writer }

func (w finalWriter) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	if err != nil {
		return n, finalError{err}
	}
	return n, nil
}

// Delete deletes a finished job.
func (s Server) Delete(ctx context.Context, id string) error {
	return s.remove(ctx, func(c *api.Client) error { return c.DeleteExec(ctx, id) })
}

// remove repeats a deletion. What is not found after a try that may have arrived was deleted by that try.
func (s Server) remove(ctx context.Context, request func(*api.Client) error) error {
	sent := false
	_, err := Ask(ctx, s, func(c *api.Client) (none struct{}, _ error) {
		err := request(c)
		if sent && refusedWith(err, http.StatusNotFound) {
			return none, nil
		}
		sent = sent || !neverSent(err)
		return none, err
	})
	return err
}
