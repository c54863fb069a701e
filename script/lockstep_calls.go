package script

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script/internal/journal"
)

// begin sets a call on its way, unless the host's checks have refused it. The caller holds the lock.
func (l *lockstep) begin(t *ticket) {
	if t.refused != nil {
		l.finish(l.log.Add, t, nil, t.refused)
		return
	}
	call := l.log.Call(t.Seq)
	t.Suspended, t.Approved = call.Suspended, call.Approved
	run := l.ctx.Value(toolRunKey{}).(toolRun)
	run.doubted = new(atomic.Bool)
	ctx, cancel := context.WithCancel(context.WithValue(l.ctx, toolRunKey{}, run))
	l.running[t.Seq] = cancel
	go func() {
		result, failure := l.perform(ctx, t)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.running, t.Seq)
		switch {
		case failure == errPending:
			l.pending = append(l.pending, t.Seq)
		case failure == nil:
			l.finish(l.log.Commit, t, result, nil)
		case ctx.Err() != nil: // that may be why it failed, which settles nothing
		case run.doubted.Load() && call.InDoubt():
			l.ledger.settle(t.Seq, refusal(codeInDoubt, "%s", failure.Message))
			l.doubts = append(l.doubts, failure.Message)
		default:
			l.finish(l.log.Commit, t, nil, failure)
		}
		close(l.changed)
		l.changed = make(chan struct{})
	}()
}

// perform has a call authorized, and runs it once the journal says that it was made.
func (l *lockstep) perform(ctx context.Context, t *ticket) (json.RawMessage, *ToolError) {
	if failure := l.authorize(ctx, t); failure != nil {
		return nil, failure
	}
	return l.invoke(ctx, t, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		started := journal.Entry{Type: journal.Started, Seq: t.Seq, Effect: string(t.Effect), At: l.clock.Elapsed().Microseconds()}
		return ctx.Err() == nil && l.record(l.log.Commit, started)
	})
}

// drain lets the writes that have begun and the approved calls finish, after the program has ended. Cutting them short would
// leave them in doubt. The caller holds the lock.
func (l *lockstep) drain() {
	l.ended = true
	matters := func(seq int) bool { return l.log.Call(seq).Approved || l.log.Call(seq).InDoubt() }
	l.held = slices.DeleteFunc(l.held, func(t *ticket) bool { return !matters(t.Seq) })
	if len(l.held) > 0 { // a program that ends at the journal's last step has not gone live
		l.goLive()
	}
	var awaited []int
	for seq, cancel := range l.running {
		if matters(seq) {
			awaited = append(awaited, seq)
		} else {
			cancel()
		}
	}
	for !l.isOver() && slices.ContainsFunc(awaited, func(seq int) bool { return l.running[seq] != nil }) {
		l.awaitChange(nil)
	}
}

// awaitChange lets go of the lock until a call or the run ends, or timeout comes.
func (l *lockstep) awaitChange(timeout <-chan time.Time) {
	changed := l.changed
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-changed:
	case <-timeout:
	case <-l.ctx.Done():
	}
}

// finish records how a call ended. The caller holds the lock.
func (l *lockstep) finish(write func(journal.Entry) error, t *ticket, result json.RawMessage, failure *ToolError) {
	entry := journal.Entry{Type: journal.Result, Seq: t.Seq, Value: result, Ms: l.ledger.took(t.Seq), At: l.clock.Elapsed().Microseconds()}
	if failure != nil {
		entry.Code, entry.Error = advice.Clip(failure.Code, maxToolName), advice.Clip(failure.Message, maxThrown)
	}
	stored := l.record(func(entry journal.Entry) error {
		err := write(entry)
		if failure == nil && (errors.Is(err, journal.ErrFull) || errors.Is(err, journal.ErrDeep)) {
			failure = refusal(codeResult, "%s ran, but its result does not fit: %v", t.tool.fullName, err)
			entry.Value, entry.Code, entry.Error = nil, failure.Code, failure.Message
			return write(entry)
		}
		return err
	}, entry)
	if stored {
		l.ledger.settle(t.Seq, failure)
	}
}
