package durable

import (
	"context"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// The agent ends a command at a cancel, and at its time limit. If it does not, the machine is killed.
const (
	// overtime is how long after its time limit a command is left to the agent.
	overtime = 10 * time.Second
	// brief bounds a request to an agent that is overdue.
	brief = 5 * time.Second

	// How long the agent may then be silent. A command that is past its limit may have ended well long ago, so
	// a fault of the network gets more time there.
	silenceAfterCancel, silenceAfterLimit = 30 * time.Second, time.Minute
	// fruitless is how long it may answer without a result. It waits a minute for a process that is stuck.
	fruitless = 2 * time.Minute
)

// streak is a run of attempts that have failed.
type streak struct {
	since time.Time
	count int
}

// lasts adds one, and says whether the run is that long. Time alone would mislead after a pause of this process.
func (s *streak) lasts(duration time.Duration) bool {
	if s.count == 0 {
		s.since = time.Now()
	}
	s.count++
	return s.count >= 3 && time.Since(s.since) >= duration
}

// overdue says whether the command should have ended, and is not known to have.
func (w *waiter) overdue(x store.Exec) bool {
	late := !w.watch.Deadline.IsZero() && !time.Now().Before(w.watch.Deadline)
	return w.ended == nil && x.Pushed == nil && (x.Canceled || late)
}

// insist makes one attempt to see an overdue command end.
func (w *waiter) insist(ctx context.Context, agent *client.Client, x store.Exec) error {
	asking, cancel := context.WithTimeout(ctx, brief)
	defer cancel()
	patience := silenceAfterLimit
	if x.Canceled {
		patience = silenceAfterCancel
		_ = agent.Cancel(asking, x.ID) // the poll shows what came of it
	}
	poll, err := agent.Poll(asking, x.ID, client.Cursor{Seq: noEvents}, time.Second)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		if dead, err := w.examine(ctx, x.Machine); dead != nil || err != nil {
			return err
		} else if w.silent.lasts(patience) {
			return w.kill(ctx, x)
		}
		w.fruitless = streak{}
	case poll.Result != nil:
		w.ended, w.watch.Deadline = &wire.Result{TimedOut: poll.Result.TimedOut}, time.Time{}
		w.offerCallback(nil)
		return nil
	case w.fruitless.lasts(fruitless):
		return w.kill(ctx, x)
	default:
		w.silent = streak{}
	}
	store.Sleep(ctx, time.Second/2, nil)
	return nil
}

// kill ends an overdue exec with its machine.
func (c *Client) kill(ctx context.Context, x store.Exec) error {
	const how = ", and the machine was killed, since its agent did not end the command"
	result := wire.Result{ExitCode: new(124), TimedOut: true, Error: &wire.Problem{Code: "time_limit", Message: "the time limit had passed" + how}}
	if x.Canceled {
		result = wire.Result{ExitCode: new(137), Canceled: true, Error: &wire.Problem{Code: "canceled", Message: "canceled" + how}}
	}
	c.config.Log.Warn("killing a machine whose agent does not end a command", "id", x.Machine, "exec", x.ID)
	if err := c.config.Backend.Remove(ctx, x.Machine); err != nil {
		return err
	}
	if err := c.db.Finish(ctx, x.ID, result); err != nil {
		return err
	}
	failure := &wire.Failure{Reason: wire.SandboxDead, Detail: "it was killed, since its agent did not end a command that was canceled or past its time limit"}
	return c.db.EndMachine(ctx, x.Machine, store.Dead, store.Ending{Failure: failure})
}
