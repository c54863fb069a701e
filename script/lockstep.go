package script

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script/internal/journal"
)

// A lockstep serves the calls of a run that has a journal.
//
// Its guest takes one turn at a time: it runs until it has nothing left to do, and then asks for the next event. Events are its
// only source of results and of time, so the same events make it take the same steps. A resume feeds it those of the journal, and
// compares its calls with the journal's. No tool runs until it has retraced every step.
type lockstep struct {
	*dispatcher

	mu      sync.Mutex
	log     *journal.Log
	steps   []*journal.Entry           // those that are still to be retraced
	live    bool                       // the guest is past them
	held    []*ticket                  // retraced calls that have no result
	open    int                        // calls whose results the guest has not been given
	running map[int]context.CancelFunc // calls that are with Authorize or their tools
	pending []int                      // calls that wait for approval
	asking  bool                       // the guest awaits an event
	told    int64                      // the time of its last event
	doubts  []string                   // the errors of calls that their tools have reported as in doubt
	ended   bool                       // the program has given its value, or failed
	closed  bool

	changed chan struct{} // is closed and replaced when one of running ends
}

// A halt is why a lockstep ended its run.
type halt struct {
	code hutch.Code
	error
}

func newLockstep(d *dispatcher, log *journal.Log) *lockstep {
	d.ledger.images = log.Images
	return &lockstep{
		dispatcher: d, log: log, steps: log.Steps, live: len(log.Steps) == 0,
		running: map[int]context.CancelFunc{}, changed: make(chan struct{}),
	}
}

// handle serves the guest's two methods. Calls are notifications, so they come one by one and in order.
func (l *lockstep) handle(ctx context.Context, req bridge.Request) (any, error) {
	switch {
	case req.Method == wire.MethodCall && req.Notification:
		l.receiveCall(req.Params)
		return nil, nil
	case req.Method == wire.MethodNext && !req.Notification:
		if event := l.next(req.Params); event != nil {
			return event, nil
		}
	default:
		l.stop(errStray)
	}
	<-ctx.Done() // the script must not catch the end of its run
	return nil, ctx.Err()
}

func (l *lockstep) receiveCall(params []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open++
	if l.open > l.log.Header.Window {
		l.stop(errStray)
	}
	if l.isOver() {
		return
	}
	t := l.receive(params)
	if t == nil {
		return
	}
	entry := journal.Entry{Type: journal.Call, Seq: t.Seq, Namespace: advice.Clip(t.Namespace, maxToolName), Name: advice.Clip(t.Name, maxToolName)}
	if !t.oversized && t.Args != nil {
		var compact bytes.Buffer
		_ = json.Compact(&compact, t.Args) // the bridge has read it as JSON
		entry.Arguments = journal.Text(compact.Bytes())
	}
	if len(l.steps) > 0 {
		l.retraceCall(t, &entry)
		return
	}
	l.goLive()
	l.vet(t)
	if l.isOver() { // its Classify may have been cut short, which must not become the call's effect for good
		return
	}
	if t.refused == nil {
		entry.Effect, entry.Kind = string(t.Effect), t.Kind
	}
	if l.record(l.log.Add, entry) {
		l.begin(t)
	}
}

// retraceCall compares a call with the journal's next step.
func (l *lockstep) retraceCall(t *ticket, made *journal.Entry) {
	step := l.steps[0]
	call := l.log.Call(t.Seq)
	isSame := step.Type == journal.Call && step.Namespace == made.Namespace && step.Name == made.Name
	// Arguments that were too large were not kept, and their refusal stands.
	if !isSame || !bytes.Equal(step.Arguments, made.Arguments) && (step.Arguments != nil || call.Result == nil) {
		l.stop(l.divergence(describeCall(made)))
		return
	}
	l.steps = l.steps[1:]
	if call.Result == nil {
		l.vet(t)
		if t.refused != nil && call.Effect != "" { // to record that would make a slip in the host's settings final
			l.stop(halt{hutch.Diverged, fmt.Errorf("call %d passed the host's checks when it was made, and now fails them: %w. "+
				"Mend that, or refuse the call", t.Seq, t.refused)})
		}
		l.held = append(l.held, t)
		return
	}
	if t.tool != nil && call.Effect != "" { // its result stands, whatever the tool and its caps have become
		_ = t.tool.count(call.Kind, l.mode.Budget.PerTool)
	}
	l.ledger.recall(recordedCall(call))
}

// divergence says that the program did something in place of the journal's next step.
func (l *lockstep) divergence(did string) halt {
	before := "waited"
	if step := l.steps[0]; step.Type == journal.Call {
		before = describeCall(step)
	}
	return halt{hutch.Diverged, fmt.Errorf("the program %s, where in its journal it %s; nothing was called. "+
		"Resume it with the same runtime, packages, tools and time zone", did, before)}
}

func describeCall(call *journal.Entry) string {
	return fmt.Sprintf("made call %d as %s(%s)", call.Seq, call.FullName(), advice.Clip(string(call.Arguments), maxTraced))
}

// goLive ends the replay, whose time has been counted once already. The decisions that came with this resume now stand.
func (l *lockstep) goLive() {
	if l.live {
		return
	}
	l.live = true
	l.clock.Set(time.Duration(l.log.Elapsed) * time.Microsecond)
	if err := l.log.Store(); err != nil {
		l.stop(halt{hutch.JournalFailed, journalError(err)})
	}
	for _, t := range l.held {
		l.begin(t)
	}
	l.held = nil
}

func (l *lockstep) isOver() bool { return l.closed || l.ctx.Err() != nil }

// record adds or commits an entry, and reports whether the run may go on.
func (l *lockstep) record(write func(journal.Entry) error, e journal.Entry) bool {
	if l.closed {
		return false
	}
	err := write(e)
	if err != nil {
		l.stop(halt{hutch.JournalFailed, journalError(err)})
	}
	return err == nil
}

// attach counts an image against every later resume too.
func (l *lockstep) attach(image Image) error {
	if err := l.ledger.attach(image); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.record(l.log.Add, journal.Entry{Type: journal.Image})
	return nil
}

// close is told how the guest's run ended, and gives how the run did. After it nothing is written by a tool that ends late.
func (l *lockstep) close(ending error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer func() { l.closed = true }()
	stopped := journal.Entry{Type: journal.Stopped}
	switch {
	case len(l.steps) > 0 && ending == nil:
		return l.divergence("ended")
	case len(l.steps) > 0 && isScriptsOwn(ending):
		return l.divergence(fmt.Sprintf("failed (%s)", advice.Clip(ending.Error(), maxTraced)))
	case ending == nil:
		l.drain()
		ending = context.Cause(l.ctx)
		if ending == nil && len(l.doubts) > 0 { // a finished run could never be settled
			ending = l.doubt()
		}
	case isScriptsOwn(ending):
		l.drain()
		stopped.Code = string(hutch.ScriptError)
	}
	halted, _ := errors.AsType[halt](cmp.Or(context.Cause(l.ctx), ending))
	if l.live && ending != nil && halted.code != hutch.Suspended {
		stopped.At = l.clock.Elapsed().Microseconds()
		_ = l.log.Add(stopped) // without it a resume only has a little more time
	}
	if halted.error != nil {
		return halted
	}
	return ending
}

// isScriptsOwn reports whether a script ended by its own doing, and not by a limit or the death of its runtime.
func isScriptsOwn(ending error) bool {
	failure, ok := errors.AsType[*guest.Error](ending)
	return ok && (failure.Code() == string(hutch.ScriptError) || failure.Kind == wire.KindUnsettled)
}
