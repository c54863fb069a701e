package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"strings"
	"time"
)

// silence is four of the server's heartbeats.
const silence = time.Minute

var errCut = errors.New("the stream was cut")

// event is a server-sent one. A heartbeat has no kind.
type event struct {
	id, kind string
	data     []byte
}

// events sends a request, and gives the events of its answer. Its reader knows which is the last, so the end of
// the answer is an error.
func (c *Client) events(ctx context.Context, method, path string, query url.Values, body any) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		silent := time.AfterFunc(silence, func() { cancel(fmt.Errorf("the server has been silent for %v", silence)) })
		defer silent.Stop()
		response, err := c.send(ctx, method, path, query, body)
		if err != nil {
			yield(event{}, err)
			return
		}
		defer func() { _ = response.Body.Close() }()
		if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
			yield(event{}, c.stranger(response))
			return
		}
		for lines := bufio.NewReaderSize(response.Body, 64<<10); ; {
			next, err := readEvent(lines, silent)
			if err != nil {
				err = fmt.Errorf("%w: %w", errCut, cmp.Or(context.Cause(ctx), err))
			}
			if !yield(next, err) || err != nil {
				return
			}
		}
	}
}

// readEvent runs the timer only while it waits, since a slow reader of events is not the server's silence.
func readEvent(lines *bufio.Reader, silent *time.Timer) (e event, _ error) {
	defer silent.Stop()
	for {
		silent.Reset(silence)
		line, err := lines.ReadBytes('\n')
		line = bytes.TrimRight(line, "\r\n")
		if err != nil || len(line) == 0 {
			return e, err
		}
		switch name, value, _ := bytes.Cut(line, []byte(": ")); string(name) {
		case "id":
			e.id = string(value)
		case "event":
			e.kind = string(value)
		case "data":
			e.data = value
		}
	}
}

// writeOutput delivers an event that has a [Chunk], unless its writer is nil. It passes over any other.
func (e event) writeOutput(stdout, stderr io.Writer) error {
	w := map[string]io.Writer{"stdout": stdout, "stderr": stderr}[e.kind]
	if w == nil {
		return nil
	}
	var chunk Chunk
	if err := json.Unmarshal(e.data, &chunk); err != nil {
		return err
	}
	_, err := w.Write(append(chunk.Base64, chunk.Text...))
	return err
}
