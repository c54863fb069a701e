package durable

import (
	"context"
	"errors"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// An exec's output is cut when the rest of it cannot be stored. What is stored stays a prefix without holes,
// the command runs on, and its result tells how much was dropped, and why.

// noEvents is a cursor that is past every event.
const noEvents = 1 << 62

// hurried says whether someone wants the exec over more than they want the rest of what it made.
func (w *waiter) hurried(x store.Exec) bool { return x.Canceled || w.ended != nil && w.ended.TimedOut }

// withoutRoom deals with output that the disk has no room for. That waits in the machine, unless the exec is
// hurried, or waiting would not help. full is the database's error.
func (w *waiter) withoutRoom(ctx context.Context, full error) error {
	x, err := w.db.ExecState(ctx, w.watch.ExecID)
	if err != nil {
		return err
	}
	crowds, err := w.db.Crowds(ctx, x.ID)
	if err != nil || !crowds && !w.hurried(x) {
		return errors.Join(full, err)
	}
	return w.cut(ctx, x, "the server's disk was full", 0)
}

// afterLoss deals with output that the agent has released and the journal lacks. Either another host has
// just copied it, or the database was restored from a backup, and only the result can still be had.
func (w *waiter) afterLoss(ctx context.Context) error {
	x, err := w.db.ExecState(ctx, w.watch.ExecID)
	if err != nil || x.Sizes != *w.watch.Cursor.Output {
		return err
	}
	return w.cut(ctx, x, store.OutputGone, 0)
}

func (w *waiter) cut(ctx context.Context, x store.Exec, reason string, seq int64) error {
	if err := w.db.Cut(ctx, x, reason, seq); !errors.Is(err, store.ErrStale) { // or the next round sees what has changed
		return err
	}
	return nil
}

// discard polls once for an exec that has been cut, and lets the agent drop what it has printed since.
func (w *waiter) discard(ctx context.Context, agent *client.Client, x store.Exec) error {
	poll, err := agent.Poll(ctx, x.ID, client.Cursor{Seq: noEvents, Output: &w.discarded}, time.Second)
	if err != nil {
		_, _ = w.examine(ctx, x.Machine) // the next round sees what it finds
		return err
	}
	w.discarded = poll.Sizes
	err = agent.Release(ctx, x.ID, poll.Sizes)
	switch {
	case poll.Result == nil:
		store.Sleep(ctx, 10*time.Millisecond, nil)
		return err
	case poll.Cursor > x.Seq:
		return w.cut(ctx, x, x.Cut, poll.Cursor)
	}
	return w.finish(ctx, x, *poll.Result)
}

// finish stores the result. Its lists of files wait for room as output does.
func (w *waiter) finish(ctx context.Context, x store.Exec, result wire.Result) error {
	err := w.db.Finish(ctx, x.ID, result)
	if store.Full(err) && (w.hurried(x) || x.Cut != "") {
		result.Provenance = &wire.Provenance{Incomplete: []string{"it was discarded, since the server's disk was full"}}
		return w.db.Finish(ctx, x.ID, result)
	}
	return err
}
