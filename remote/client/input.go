package client

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// countWait is how long a failed append waits to learn its count. It outlasts one write of the agent's.
const countWait = 6 * time.Second

// Stdin writes to the input of an exec that was submitted with OpenStdin, and closes it if last is set.
// offset counts the bytes of earlier calls, so a call may be repeated. It waits for the command to read.
func (c *Client) Stdin(ctx context.Context, execID string, offset int64, data []byte, last bool) error {
	_, err := c.writeInput(ctx, execID, offset, data, last)
	return err
}

// writeInput gives the length of the whole input, as the agent last told it.
func (c *Client) writeInput(ctx context.Context, execID string, offset int64, data []byte, last bool) (int64, error) {
	var taken wire.Offset
	for {
		part := data[:min(len(data), wire.MaxChunk)]
		query := url.Values{"exec": {execID}, "offset": {number(offset)}, "close": {strconv.FormatBool(last && len(part) == len(data))}}
		if err := c.postInput(ctx, "/stdin", query, part, &taken); err != nil {
			return taken.Offset, err
		}
		n := max(0, min(taken.Offset-offset, int64(len(part))))
		data, offset = data[n:], offset+n
		if len(data) == 0 {
			return taken.Offset, nil
		}
	}
}

// postInput asks until it is this request's turn. The agent has waited before each refusal.
func (c *Client) postInput(ctx context.Context, path string, query url.Values, body []byte, out any) error {
	for {
		_, err := c.do(ctx, call{method: http.MethodPost, path: path, query: query, body: body}, out)
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Status != http.StatusTooManyRequests {
			return err
		}
	}
}

// AppendStdin writes data at the end of an exec's input, and closes that if last is set. It waits for the command
// to read. Concurrent appends each arrive once and in one piece, in some order.
//
// at is the offset at which data began, and taken how many of its bytes the command took. They hold with an error
// too, and no more of data arrives later: learning them may take a few seconds after ctx is done. Only if the
// agent has stopped answering may it have taken more.
//
// An agent that is older than this method cannot order appends. Then only those of one process are kept apart.
func (c *Client) AppendStdin(ctx context.Context, execID string, data []byte, last bool) (at, taken int64, err error) {
	name := rand.Text()
	var done wire.Appended
	for {
		rest := data[done.Taken:]
		part := rest[:min(len(rest), wire.MaxChunk)]
		more := len(part) < len(rest)
		query := url.Values{
			"exec": {execID}, "append": {name}, "offset": {number(done.Taken)},
			"more": {strconv.FormatBool(more)}, "close": {strconv.FormatBool(last && !more)},
		}
		err = c.postInput(ctx, "/stdin/append", query, part, &done)
		done.Taken = max(0, min(done.Taken, int64(len(data))))
		switch {
		case lacksRoute(err):
			return c.appendByOffset(ctx, execID, data, last)
		case err != nil:
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), countWait)
			_ = c.postInput(ctx, "/stdin/append", url.Values{"exec": {execID}, "append": {name}, "abort": {"true"}}, nil, &done)
			cancel()
			return done.At, max(0, min(done.Taken, int64(len(data)))), err
		case done.Taken == int64(len(data)):
			return done.At, done.Taken, nil
		}
	}
}

// appendByOffset appends for an agent that has no route for it: it asks where the input ends, and writes there.
func (c *Client) appendByOffset(ctx context.Context, execID string, data []byte, last bool) (at, taken int64, err error) {
	leave, err := takeTurn(ctx, inputKey{c.machine, execID})
	if err != nil {
		return 0, 0, err
	}
	defer leave()
	if at, err = c.writeInput(ctx, execID, 0, nil, false); err != nil {
		return 0, 0, err
	}
	end, err := c.writeInput(ctx, execID, at, data, last)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), countWait)
		defer cancel()
		now, _ := c.writeInput(ctx, execID, 0, nil, false)
		end = max(end, now)
	}
	if end > at+int64(len(data)) {
		return at, 0, &Error{http.StatusConflict, "another writer used the input at the same time, so some of these bytes may be lost; give offsets, or use a new machine", true}
	}
	return at, max(0, end-at), err
}

type inputKey struct {
	machine [sha256.Size]byte
	execID  string
}

// turns has a channel for each input that appendByOffset is writing, which is closed when it is done. It
// belongs to no Client, since a process may have many for one machine.
var turns sync.Map

func takeTurn(ctx context.Context, key inputKey) (leave func(), err error) {
	mine := make(chan struct{})
	for {
		theirs, taken := turns.LoadOrStore(key, mine)
		if !taken {
			return func() {
				turns.Delete(key)
				close(mine)
			}, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
