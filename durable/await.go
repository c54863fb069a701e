package durable

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// stepTime is the least that a poll's step lasts, unless it brings the result. It bounds the rows of an exec,
// however much that prints.
const stepTime = 15 * time.Second

// Await waits for an exec to finish, and meanwhile copies its output and events into the database. The
// result holds the first 64 KiB of each stream; [Client.Output] has all of it. If the machine has died the
// result has a SyntheticFailure, and if it could not be made, only an Error. If the agent does not end
// a command that was canceled or is past its time limit, Await kills the machine.
//
// Each poll is a step, and only what the steps give decides what comes next, so a replay takes the same path.
func (c *Client) Await(ctx dbos.Context, execID string) (*wire.Result, error) {
	signals, stop := c.db.Subscribe(store.Signals(execID))
	defer stop()
	w := &waiter{Client: c, signals: signals, watch: client.Watch{ExecID: execID, Release: true}}
	for {
		out, err := step(ctx, "poll", func(ctx context.Context) (out polled, err error) {
			for began := time.Now(); err == nil && out.Result == nil && (time.Since(began) < stepTime || c.db.Tight()); {
				err = c.persist(ctx, "follow a command", execID, func() (err error) {
					out.Result, err = w.round(ctx)
					return err
				})
			}
			return out, err
		})
		if err != nil || out.Result != nil {
			return out.Result, err
		}
	}
}

// polled is the checkpoint of a poll. The journal, and not this, says how much has been copied.
type polled struct {
	Result *wire.Result `json:"result,omitempty"`
}

// waiter is what one process remembers of an exec. A replay starts a new one.
type waiter struct {
	*Client
	signals <-chan struct{}
	watch   client.Watch
	machine store.Machine

	callbacks chan *wire.Result
	// These are for a command that is overdue. Of its result, ended has only whether it timed out.
	silent, fruitless streak
	ended             *wire.Result
	discarded         wire.Sizes // of output that has been cut
}

// round polls once, and gives the stored result if there is one.
func (w *waiter) round(ctx context.Context) (*wire.Result, error) {
	x, err := w.db.Exec(ctx, w.watch.ExecID)
	if err != nil {
		return nil, fmt.Errorf("exec %s: %w", w.watch.ExecID, err)
	} else if x.Result != nil && x.Tenant != "" { // hutchd answers from the record, so its checkpoint needs no more
		return &wire.Result{ExitCode: x.Result.ExitCode, Error: x.Result.Error, SyntheticFailure: x.Result.SyntheticFailure}, nil
	} else if x.Result != nil {
		return w.db.Inline(ctx, x)
	}
	if w.machine.Ref == nil {
		if err := w.prepare(ctx, x); err != nil || w.machine.Ref == nil {
			return nil, err
		}
	}
	agent, err := w.agent(w.machine)
	if err != nil {
		return nil, permanent{err}
	}
	switch {
	case w.overdue(x):
		return nil, w.insist(ctx, agent, x)
	case x.Cut != "":
		return nil, w.discard(ctx, agent, x)
	case x.Pushed != nil:
		w.watch.Deadline = time.Time{}
		w.offerCallback(x.Pushed)
	}
	w.watch.Cursor = client.Cursor{Seq: x.Seq, Output: &x.Sizes} // a host that has lost the exec may have added to it
	result, err := w.advance(ctx, agent)
	var refusal *client.Error
	switch {
	case errors.Is(err, errSignal), errors.Is(err, store.ErrStale), errors.Is(err, client.ErrDeadline):
		return nil, nil
	case errors.Is(err, client.ErrForged):
		result = new(forged(err))
		_ = agent.Cancel(ctx, x.ID)
	case errors.As(err, &refusal) && refusal.Status == http.StatusGone:
		return nil, w.afterLoss(ctx)
	case store.Full(err):
		return nil, w.withoutRoom(ctx, err)
	case err != nil || result == nil:
		return nil, err
	}
	return nil, w.finish(ctx, x, *result)
}

func forged(err error) wire.Result {
	return wire.Result{Error: &wire.Problem{Code: "bad_signature", Message: err.Error() + "; check the machine's clock, and what lies between it and this host"}}
}

// prepare sets up the watch, or ends the exec if its machine is over.
func (w *waiter) prepare(ctx context.Context, x store.Exec) error {
	m, err := w.awaitMachine(ctx, x.Machine, store.Machine.Settled)
	if err != nil {
		return err
	} else if m.Over() {
		return w.db.Finish(ctx, x.ID, m.Ending.Result())
	}
	w.watch.Dead = func(ctx context.Context) (*wire.Failure, error) { return w.examine(ctx, x.Machine) }
	w.watch.Sink = func(ctx context.Context, batch client.Batch) error {
		if batch.Lost > 0 {
			w.config.Log.Warn("the agent shed events before they were copied", "id", x.ID, "lost", batch.Lost)
		}
		return w.db.Append(ctx, x.Tenant, x.ID, batch)
	}
	if x.Timeout > 0 && !x.Started.IsZero() {
		w.watch.Deadline = x.Started.Add(x.Timeout + overtime)
	}
	w.machine = m
	if m.Spec.Callback != "" {
		w.callbacks = make(chan *wire.Result, 1)
		w.watch.Callbacks = w.callbacks
	}
	return nil
}

func (w *waiter) offerCallback(result *wire.Result) {
	select {
	case w.callbacks <- result:
	default:
	}
}

var errSignal = errors.New("the exec's record has changed")

// advance polls until a signal comes. In the callback transport a signal is the prompt to pull.
func (w *waiter) advance(ctx context.Context, agent *client.Client) (*wire.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	listened := make(chan struct{})
	defer func() {
		cancel(nil)
		<-listened
	}()
	go func() {
		defer close(listened)
		select {
		case <-ctx.Done():
		case <-w.signals:
			w.offerCallback(nil)
			if w.callbacks == nil {
				cancel(errSignal)
			}
		}
	}()
	return agent.Advance(ctx, &w.watch)
}
