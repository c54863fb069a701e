package script

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script/internal/journal"
)

// longestWait stands for a timer that is further off, or for none.
const longestWait = time.Hour

// next waits for the guest's next event. It gives nil if the run ends first.
func (l *lockstep) next(params []byte) *wire.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	var ask wire.Next
	if l.asking || len(params) > 100 || json.Unmarshal(params, &ask) != nil {
		l.stop(errStray)
	}
	if l.isOver() || l.ended {
		return nil
	}
	l.asking = true
	defer func() { l.asking = false }()

	for len(l.steps) > 0 {
		step := l.steps[0]
		if step.Type == journal.Call {
			l.stop(l.divergence("waited"))
			return nil
		}
		l.steps = l.steps[1:]
		if step.Type == journal.Turn {
			return l.tell(step)
		}
	}
	l.goLive()
	return l.awaitEvent(ask)
}

// awaitEvent waits for a result or a timer, or suspends the run. It lets go of the lock while it waits.
func (l *lockstep) awaitEvent(ask wire.Next) *wire.Event {
	now := func() int64 { return max(l.clock.Elapsed().Microseconds(), l.told) }
	idle := now()
	for !l.isOver() && !l.ended {
		at, left := now(), longestWait.Microseconds()
		if ask.Wait != nil {
			left = min(left, max(*ask.Wait, 0)-(at-idle))
		}
		switch {
		case len(l.log.Unread) == 0 && len(l.running) == 0 && len(l.pending)+len(l.doubts) > 0: // timers don't run out while a person is asked
			l.suspend(at)
		case len(l.log.Unread) > 0 || left <= 0:
			turn := journal.Entry{Type: journal.Turn, At: at, Now: time.Now().UnixMicro(), Passed: at - l.told}
			if ask.Fresh {
				turn.Passed = at - idle
			}
			if len(l.log.Unread) > 0 {
				turn.Seq = l.log.Unread[0]
			}
			// It is stored with the next call that starts. Until then nothing outside the guest depends on it.
			if l.record(l.log.Add, turn) {
				return l.tell(&turn)
			}
		default:
			l.awaitChange(time.After(max(time.Duration(left)*time.Microsecond, time.Millisecond)))
		}
	}
	return nil
}

// tell gives the event of a turn.
func (l *lockstep) tell(turn *journal.Entry) *wire.Event {
	l.told = turn.At
	event := &wire.Event{At: turn.At, Now: turn.Now, Passed: turn.Passed, Seq: turn.Seq}
	if call := l.log.Call(turn.Seq); call != nil {
		l.open--
		event.Result, call.Result.Value = call.Result.Value, nil // so that it is freed once it has been sent
		if failure := failureOf(call.Result); failure != nil {
			event.Error = thrown(failure)
		}
	}
	return event
}

// suspend ends a run that needs a decision, once the journal has its pending calls.
func (l *lockstep) suspend(at int64) {
	slices.Sort(l.pending)
	// A resume that has changed nothing adds nothing, and so uses up no time.
	isNews := l.log.HasGrown() || l.log.Failed || slices.ContainsFunc(l.pending, func(seq int) bool { return !l.log.Call(seq).Waits() })
	if isNews && len(l.pending) > 0 && !l.record(l.log.Commit, journal.Entry{Type: journal.Suspended, Pending: l.pending, At: at}) {
		return
	}
	for _, seq := range l.pending {
		l.ledger.settle(seq, awaitingApproval())
	}
	if len(l.doubts) > 0 {
		l.stop(l.doubt())
		return
	}
	calls := pendingCalls(l.log, (*journal.CallRecord).Waits)
	l.stop(halt{hutch.Suspended, fmt.Errorf("the run is suspended until a person decides on %s", nameCalls(calls))})
}

// doubt is the end of a run in which a tool has reported one.
func (l *lockstep) doubt() halt {
	return halt{hutch.InDoubt, fmt.Errorf("%w: %s", doubtError(l.log), advice.Clip(l.doubts[0], maxTraced))}
}
