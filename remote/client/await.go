package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

const (
	longPoll = 20 * time.Second
	// silence is how long the callback transport waits before it pulls, since a restarted host may have a
	// new address.
	silence = 30 * time.Second
	// pace is the least time between polls that bring nothing.
	pace = time.Second
	// gather is how long a trickle of output is left to collect. A result is never held up by it.
	gather = 200 * time.Millisecond
	// misses is how many polls in a row may fail before the back end is asked.
	misses = 4
)

// ErrDeadline says that an exec had not finished at its [Watch.Deadline]. It may still be running.
var ErrDeadline = errors.New("the exec did not finish before its deadline")

// Watch is the state of waiting for one exec. Only ExecID is required.
type Watch struct {
	ExecID string
	// Cursor advances as Sink takes batches. If its Output is not nil, they include the exact output.
	Cursor Cursor
	// Sink gets each event and byte once, in order. If it fails, so does the call, and the batch comes again.
	Sink func(ctx context.Context, batch Batch) error
	// Release has the agent discard the output that Sink has taken. Use it with [wire.Request.Copied].
	Release bool

	// Dead asks the back end. It gives a Failure only if the machine is observably dead.
	Dead func(ctx context.Context) (*wire.Failure, error)
	// Deadline, if not zero, is when to give up.
	Deadline time.Time

	// Callbacks chooses the callback transport. A callback only prompts a pull, so however callbacks are
	// repeated, reordered or lost, Sink sees the same. Send nil for an event.
	Callbacks <-chan *wire.Result

	missed  int
	trickle bool
	pulled  time.Time    // when the callback transport last heard all that there was
	pushed  *wire.Result // stands in if the machine dies before it can be pulled
}

// Batch is what is new in an exec.
type Batch struct {
	// From is the cursor before the batch.
	From   Cursor
	Events []wire.Event
	// Lost counts the events before or among these that the agent had shed.
	Lost           int64
	Stdout, Stderr []byte
}

// Await waits for an exec to finish. If its machine dies, the Result has a SyntheticFailure. An agent that
// does not answer is waited for as long as the back end does not say so. An error is the context's, the
// Sink's, [ErrDeadline], or wraps [ErrForged].
func (c *Client) Await(ctx context.Context, w *Watch) (*wire.Result, error) {
	for {
		if result, err := c.Advance(ctx, w); result != nil || err != nil {
			return result, err
		}
	}
}

// Advance is one round of [Client.Await]: it polls once, within about half a minute, and gives a nil
// Result if the exec has not finished.
func (c *Client) Advance(ctx context.Context, w *Watch) (*wire.Result, error) {
	wait, seen, began := longPoll, w.Cursor, time.Now()
	switch {
	case w.Callbacks != nil:
		wait = 0
		w.listen(ctx)
	case w.trickle:
		wait, seen.Output = gather, nil
	}
	last := !w.Deadline.IsZero() && !time.Now().Before(w.Deadline)
	if !w.Deadline.IsZero() {
		wait = max(0, min(wait, time.Until(w.Deadline)))
	}
	poll, err := c.Poll(ctx, w.ExecID, seen, wait)
	news := false
	if err == nil {
		news, err = c.deliver(ctx, w, poll)
	}
	var own sinkError
	switch {
	case err == nil && poll.Result != nil:
		return poll.Result, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.As(err, &own):
		return nil, own.error
	case errors.Is(err, ErrForged):
		return nil, err
	case err == nil:
		w.missed, w.pulled = 0, time.Now()
	default:
		if result := w.miss(ctx, last); result != nil {
			return result, nil
		}
	}
	if last {
		return nil, ErrDeadline
	}
	if err != nil || !news && wait == longPoll { // an agent without long polls answers at once
		select {
		case <-time.After(pace - time.Since(began)):
		case <-ctx.Done():
		}
	}
	return nil, nil
}

// listen waits for a reason to pull.
func (w *Watch) listen(ctx context.Context) {
	until := w.pulled.Add(silence)
	if !w.Deadline.IsZero() && w.Deadline.Before(until) {
		until = w.Deadline
	}
	select {
	case result := <-w.Callbacks:
		if result != nil && genuine(result, w.ExecID) {
			w.pushed = result
		}
	case <-time.After(time.Until(until)):
	case <-ctx.Done():
		return
	}
	w.pulled = time.Time{}
}

// miss counts a poll that failed, and gives a result if the machine is dead.
func (w *Watch) miss(ctx context.Context, last bool) *wire.Result {
	w.missed++
	if w.missed < misses && !last {
		return nil
	}
	w.missed = 0
	if w.pushed != nil && (w.Cursor.Output == nil || *w.Cursor.Output == w.pushed.Sizes) {
		return w.pushed
	}
	if w.Dead == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	failure, err := w.Dead(ctx)
	switch {
	case err != nil || failure == nil:
		return nil
	case w.pushed != nil:
		return w.pushed
	}
	return &wire.Result{ExecID: w.ExecID, SyntheticFailure: failure}
}

type sinkError struct{ error }

// deliver gives the Sink all that poll tells of, and says whether there was anything.
func (c *Client) deliver(ctx context.Context, w *Watch, poll wire.Poll) (news bool, err error) {
	batch, bytes := Batch{Events: poll.Events}, 0
	account := budget.Of(ctx)
	defer account.Clear()
	for {
		account.Clear() // of the batch before
		if err := account.Take(ctx, batchWeight(w.Cursor.Output, poll.Sizes)); err != nil {
			return news, err
		}
		next := w.Cursor
		if n := len(batch.Events); n > 0 {
			next.Seq = batch.Events[n-1].Seq
			batch.Lost = next.Seq - w.Cursor.Seq - int64(n)
		}
		if next.Output != nil {
			next.Output = new(*next.Output)
			if batch.Stdout, err = c.fetch(ctx, w.ExecID, wire.Stdout, next.Output, poll.Sizes); err == nil {
				batch.Stderr, err = c.fetch(ctx, w.ExecID, wire.Stderr, next.Output, poll.Sizes)
			}
		}
		bytes += len(batch.Stdout) + len(batch.Stderr)
		if err != nil || len(batch.Events)+len(batch.Stdout)+len(batch.Stderr) == 0 {
			w.trickle = bytes > 0 && bytes < wire.MaxChunk/8
			return news, err
		}
		batch.From = w.Cursor
		if w.Sink != nil {
			if err := w.Sink(ctx, batch); err != nil {
				return news, sinkError{err}
			}
		}
		w.Cursor, batch, news = next, (Batch{}), true
		if w.Release && bytes > 0 {
			_ = c.Release(ctx, w.ExecID, *next.Output) // a later one makes up for it
		}
	}
}

// batchWeight gives the memory that the next batch takes, here and as the Sink's copy. The agent may have more
// by now than it has said, but no more than a chunk.
func batchWeight(have *wire.Sizes, there wire.Sizes) int64 {
	if have == nil {
		return 0
	}
	stdout, stderr := there.StdoutBytes-have.StdoutBytes, there.StderrBytes-have.StderrBytes
	return 2 * (max(0, min(stdout, wire.MaxChunk)) + max(0, min(stderr, wire.MaxChunk)))
}

// fetch gives the next bytes of a stream if the agent has any, and counts them in have.
func (c *Client) fetch(ctx context.Context, execID string, stream wire.Stream, have *wire.Sizes, there wire.Sizes) ([]byte, error) {
	if *have.Of(stream) >= *there.Of(stream) {
		return nil, nil
	}
	data, err := c.Output(ctx, execID, stream, *have.Of(stream), 0)
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Signed && refusal.Status == http.StatusGone {
		return nil, sinkError{fmt.Errorf("%s from byte %d: %w", stream, *have.Of(stream), err)}
	}
	*have.Of(stream) += int64(len(data))
	return data, err
}
