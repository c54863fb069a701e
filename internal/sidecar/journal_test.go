package sidecar

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// A journalStore is a client's own place for one journal.
type journalStore struct {
	mu   sync.Mutex
	text string
}

func (s *journalStore) open(c *client) *protocol.HeldJournal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &protocol.HeldJournal{Text: s.text, Append: function(c, func(_ context.Context, lines protocol.Text) (protocol.None, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.text += lines.Text
		return protocol.None{}, nil
	})}
}

// countedTool gives the tool t.pay, whose first call is served by first. Later ones give "paid".
func countedTool(c *client, effect protocol.Effect, calls *atomic.Int32, first func(context.Context) error) protocol.Tool {
	return toolOf(c, "pay", effect, func(ctx context.Context, _ protocol.ToolCall) (protocol.Value, error) {
		if calls.Add(1) == 1 && first != nil {
			return nil, first(ctx)
		}
		return protocol.Value(`"paid"`), nil
	})
}

func TestASuspendedRunGoesOnByItsDecisions(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	var store journalStore
	var calls atomic.Int32
	params := program(attempt+"return Promise.all([t.pay({to: 'é'}), attempt(t.pay())])", countedTool(c, protocol.Write, &calls, nil))
	params.CodeMode.Authorize = function(c, func(context.Context, protocol.Authorization) (protocol.Verdict, error) { return protocol.Suspend, nil })
	params.Journal = store.open(c)
	res := mustCall(c, protocol.RunScript, params)
	wantEnding(t, res, hutch.Suspended, "")
	if len(res.Pending) != 2 || string(res.Pending[0].Arguments) != `{"to":"é"}` || calls.Load() != 0 {
		t.Fatalf("after %d calls, pending are %+v", calls.Load(), res.Pending)
	}
	params.Decisions = []protocol.Decision{{Seq: 1, Action: "approve"}, {Seq: 2, Action: "refuse", Reason: "twice"}}
	for range 2 {
		params.Journal = store.open(c)
		wantValue(t, mustCall(c, protocol.RunScript, params), `["paid","denied: t.pay: twice"]`)
	}
	if calls.Load() != 1 {
		t.Errorf("the tool ran %d times", calls.Load())
	}
}

func TestNoToolRunsThatTheJournalLacks(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	var calls atomic.Int32
	params := program("await t.pay()", countedTool(c, protocol.Write, &calls, nil))
	params.Journal = &protocol.HeldJournal{Append: function(c, func(_ context.Context, lines protocol.Text) (none protocol.None, _ error) {
		if strings.Contains(lines.Text, `"started"`) {
			return none, errors.New("the database is down")
		}
		return none, nil
	})}
	wantEnding(t, mustCall(c, protocol.RunScript, params), hutch.JournalFailed, "the database is down")
	if calls.Load() != 0 {
		t.Error("the tool ran")
	}
}

func TestAnInterruptedWriteIsInDoubtAndAReadIsMadeAgain(t *testing.T) {
	t.Parallel()
	cancelAndFail := func(c *client, _ context.Context) error { // as a tool does that shares the run's signal
		c.cancel(2)
		return errors.New("aborted")
	}
	hangUp := func(c *client, ctx context.Context) error {
		go c.conn.Close()
		<-ctx.Done()
		return ctx.Err()
	}
	reportDoubt := func(*client, context.Context) error { return failWith(protocol.Failure{InDoubt: true}, "no answer") }
	const source = "return await t.pay().catch(() => 'failed')"
	for name, test := range map[string]struct {
		effect    protocol.Effect
		interrupt func(*client, context.Context) error
		decision  protocol.Decision
		want      string
		calls     int32
	}{
		"canceled write":       {protocol.Write, cancelAndFail, protocol.Decision{Action: "settle", Result: protocol.Value(`"by hand"`)}, `"by hand"`, 1},
		"write of a lost host": {protocol.Write, hangUp, protocol.Decision{Action: "retry"}, `"paid"`, 2},
		"doubted write":        {protocol.Write, reportDoubt, protocol.Decision{Action: "refuse"}, `"failed"`, 1},
		"canceled read":        {protocol.Read, cancelAndFail, protocol.Decision{}, `"paid"`, 2},
		"read of a lost host":  {protocol.Read, hangUp, protocol.Decision{}, `"paid"`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(t.TempDir(), "journal")
			var calls atomic.Int32
			paramsFor := func(c *client) protocol.ScriptParams {
				params := program(source, countedTool(c, test.effect, &calls, func(ctx context.Context) error { return test.interrupt(c, ctx) }))
				params.JournalFile = file
				return params
			}
			first := openClient(t, protocol.OpenParams{})
			if res, err := call(first, protocol.RunScript, paramsFor(first)); err == nil && res.OK {
				t.Fatalf("the interrupted run gave %s", res.Value)
			}
			second := openClient(t, protocol.OpenParams{})
			params := paramsFor(second)
			if test.effect == protocol.Write {
				wantEnding(t, mustCall(second, protocol.RunScript, params), hutch.InDoubt, "t.pay")
				test.decision.Seq = 1
				params.Decisions = []protocol.Decision{test.decision}
			}
			wantValue(t, mustCall(second, protocol.RunScript, params), test.want)
			if calls.Load() != test.calls {
				t.Errorf("the tool ran %d times, want %d", calls.Load(), test.calls)
			}
		})
	}
}

func TestACancelSettlesNothingThatWasBeingDecided(t *testing.T) {
	t.Parallel()
	for _, during := range []string{"classify", "authorize"} {
		c := openClient(t, protocol.OpenParams{})
		var store journalStore
		var canceled atomic.Bool
		interrupt := func(step string) error {
			if step != during || canceled.Swap(true) {
				return nil
			}
			c.cancel(2)
			return errors.New("aborted")
		}
		tool := echoTool(c)
		tool.Classify = function(c, func(context.Context, protocol.Value) (protocol.Classification, error) {
			return protocol.Classification{Effect: protocol.Read}, interrupt("classify")
		})
		params := program(attempt+"await sleep(1); return attempt(t.echo({}))", tool)
		params.CodeMode.Ceiling = protocol.Read
		params.CodeMode.Authorize = function(c, func(context.Context, protocol.Authorization) (protocol.Verdict, error) {
			return protocol.Allow, interrupt("authorize")
		})
		params.Journal = store.open(c)
		wantEnding(t, mustCall(c, protocol.RunScript, params), hutch.Canceled, "")
		params.Journal = store.open(c)
		wantValue(t, mustCall(c, protocol.RunScript, params), "{}")
	}
}
