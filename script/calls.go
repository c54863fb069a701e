package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/toolschema"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sidecar/scriptlink"
	"github.com/hutch-sandbox/hutch/internal/sys/stopwatch"
)

// The codes of the exceptions that the host throws in a script.
const (
	codeUnknown   = "unknown_tool"
	codeInvalid   = "invalid_arguments"
	codeTooLarge  = "arguments_too_large"
	codeEffect    = "effect_denied"
	codeToolLimit = "tool_limit"
	codeDenied    = "denied"
	codeFailed    = "tool_error"
	codePanic     = "tool_panic"
	codeResult    = "result_too_large"
	codeImage     = "image_limit"
	codeSleep     = "sleep_limit"
	codeInDoubt   = string(hutch.InDoubt)
)

// The most that is kept of an error's message, in bytes.
const (
	maxThrown = 16 << 10
	maxTraced = 1 << 10
)

var errCallLimit = errors.New("the script made too many calls")

// errPending stands for ErrSuspend. Where there is no journal it is a refusal like any other.
var errPending = &ToolError{Code: codeDenied, Message: ErrSuspend.Error()}

func refusal(code, format string, args ...any) *ToolError {
	return &ToolError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// A dispatcher serves the calls of one run.
type dispatcher struct {
	mode   CodeMode // with its Budget settled
	tools  toolset
	slots  chan struct{}
	ledger ledger

	ctx   context.Context         // the tools'
	stop  context.CancelCauseFunc // kills the run
	clock *stopwatch.Watch
}

// A ticket is a call that has been counted and checked.
type ticket struct {
	Invocation
	tool      *offered
	fullName  string
	oversized bool
	refused   *ToolError
}

// start ties the dispatcher to a run. The function that it returns ends all calls.
func (d *dispatcher) start(ctx context.Context, attach func(Image) error) (end func()) {
	ctx, cancel := context.WithCancel(ctx)
	d.ctx = context.WithValue(ctx, toolRunKey{}, toolRun{ceiling: cmp.Or(d.mode.Ceiling, Destructive), attach: attach, clock: d.clock})
	d.slots = make(chan struct{}, d.mode.Budget.Concurrent)
	scriptlink.Started(d.ctx)
	return func() {
		cancel()
		d.ledger.close()
	}
}

// admit counts and checks a call. It sees them one by one in the order of their arrival, so the same
// program always has the same calls refused.
func (d *dispatcher) admit(req bridge.Request) any {
	if req.Method != wire.MethodCall || d.ctx.Err() != nil {
		return nil
	}
	t := d.receive(req.Params)
	if t == nil {
		return nil
	}
	d.vet(t)
	if t.refused != nil {
		d.ledger.settle(t.Seq, t.refused)
	}
	return t
}

// receive reads and counts a call. If that is one too many, it kills the run and gives nil.
func (d *dispatcher) receive(params []byte) *ticket {
	t, budget := new(ticket), &d.mode.Budget
	parts := bridge.Elements(params, 4)
	if len(parts) >= 3 {
		t.Namespace, t.Name, t.Args = bridge.Text(parts[0]), bridge.Text(parts[1]), parts[2]
	}
	t.oversized = len(parts) > 3 || len(t.Args) > int(budget.Arguments)
	t.tool = d.tools.byName[toolName{t.Namespace, t.Name}]
	if t.tool != nil {
		t.fullName = t.tool.fullName
	} else {
		t.fullName = advice.Clip(t.Namespace, maxToolName) + "." + advice.Clip(t.Name, maxToolName)
	}
	t.Seq = d.ledger.open(t.fullName)
	if t.Seq > budget.Calls {
		d.stop(errCallLimit)
		d.ledger.settle(t.Seq, refusal(string(hutch.CallLimit), "the limit on calls in one run is %d", budget.Calls))
		return nil
	}
	return t
}

// vet puts a call through the host's own checks.
func (d *dispatcher) vet(t *ticket) {
	switch {
	case t.tool == nil:
		t.refused = d.tools.unknown(t.Namespace, t.fullName)
	case t.oversized:
		t.refused = refusal(codeTooLarge, "%s: the arguments are larger than %v as JSON; pass less in one call%s",
			t.fullName, d.mode.Budget.Arguments, orRaise(advice.Arguments, d.mode.Budget.Arguments, maxArguments))
	default:
		t.refused = d.check(t)
	}
}

func (d *dispatcher) check(t *ticket) (refused *ToolError) {
	defer contain(t.tool, &refused)
	args, err := toolschema.Parse(t.Args)
	if err != nil {
		return refusal(codeInvalid, "%s: invalid arguments: %v", t.tool.fullName, err)
	}
	if refused := t.tool.validate(args); refused != nil {
		return refused
	}
	t.Effect = t.tool.Effect
	if t.tool.Classify != nil {
		t.Effect, t.Kind = t.tool.Classify(t.Args)
	}
	if t.Effect == "" || t.Effect.rank() < 0 {
		t.Effect = Destructive
	}
	if t.Effect.rank() > d.mode.Ceiling.rank() {
		return refusal(codeEffect, "%s: the effect of this call is %s, and the run allows only %s; %v", t.tool.fullName, t.Effect, d.mode.Ceiling, advice.Raise(advice.Effect))
	}
	return t.tool.count(t.Kind, d.mode.Budget.PerTool)
}

// contain turns a panic into the failure of one call. Its value may hold the host's secrets, so only the
// code says what happened.
func contain(tool *offered, failure **ToolError) {
	if recover() != nil {
		*failure = refusal(codePanic, "%s panicked", tool.fullName)
	}
}

// serve answers a call or a sleep.
func (d *dispatcher) serve(ctx context.Context, req bridge.Request) (result any, err error) {
	var failure *ToolError
	switch t, admitted := req.Ticket.(*ticket); {
	case req.Notification || req.Method != wire.MethodCall && req.Method != wire.MethodSleep:
		d.stop(errStray)
		return nil, errStray
	case req.Method == wire.MethodSleep:
		failure = d.sleep(ctx, req.Params)
	case !admitted:
	case t.refused != nil:
		failure = t.refused
	default:
		failure = d.authorize(d.ctx, t)
		if failure == nil {
			result, failure = d.invoke(d.ctx, t, func() bool { return true })
		}
		if d.ctx.Err() == nil || failure == nil { // otherwise the ledger has it as canceled
			d.ledger.settle(t.Seq, failure)
		}
	}
	if d.ctx.Err() != nil { // the script must not catch the end of its run
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if failure == nil {
		return result, nil
	}
	return nil, thrown(failure)
}

// thrown gives the error that becomes an exception in the script.
func thrown(failure *ToolError) *bridge.Error {
	code, _ := json.Marshal(map[string]string{"code": advice.Clip(failure.Code, maxToolName)}) // strings always encode
	return &bridge.Error{Code: bridge.CodeFailed, Message: advice.Clip(failure.Message, maxThrown), Data: code}
}

func (d *dispatcher) authorize(ctx context.Context, t *ticket) (failure *ToolError) {
	if d.mode.Authorize == nil {
		return nil
	}
	defer contain(t.tool, &failure)
	err := d.mode.Authorize(ctx, t.Invocation)
	switch suspends := errors.Is(err, ErrSuspend); {
	case err == nil, suspends && t.Approved:
		return nil
	case suspends:
		return errPending
	}
	return coded(err, codeDenied)
}

// invoke waits for a free place, and runs a call's tool unless the run has ended or mayStart then says no.
func (d *dispatcher) invoke(ctx context.Context, t *ticket, mayStart func() bool) (result json.RawMessage, failure *ToolError) {
	defer contain(t.tool, &failure)
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil || !mayStart() {
		return nil, endedFirst()
	}
	value, err := t.tool.Call(ctx, t.Args)
	if err != nil {
		return nil, coded(err, codeFailed)
	}
	most := d.mode.Budget.Result
	switch result, err = encode(value, int(most)); {
	case errors.Is(err, errTooLarge):
		return nil, refusal(codeResult, "%s ran, but its result is larger than %v; ask for less%s", t.tool.fullName, most, orRaise(advice.Result, most, maxResult))
	case err != nil:
		return nil, refusal(codeFailed, "%s: its result is not JSON: %v", t.tool.fullName, err)
	}
	return result, nil
}

// coded gives err with its own code, if it has one.
func coded(err error, code string) *ToolError {
	if own, ok := errors.AsType[*ToolError](err); ok {
		code = cmp.Or(own.Code, code)
	}
	return &ToolError{Code: code, Message: err.Error()}
}

func (d *dispatcher) sleep(ctx context.Context, params []byte) *ToolError {
	var ms []*float64
	if len(params) > 100 || json.Unmarshal(params, &ms) != nil || len(ms) != 1 || ms[0] == nil {
		return refusal(codeInvalid, "sleep takes a number of milliseconds")
	}
	wait := max(*ms[0], 0) * float64(time.Millisecond)
	if wait > float64(d.mode.Budget.Sleep) {
		return d.longSleep()
	}
	select {
	case <-time.After(time.Duration(wait)):
	case <-ctx.Done():
	}
	return nil
}

func (d *dispatcher) longSleep() *ToolError {
	return refusal(codeSleep, "one sleep may last at most %s; %v", units.FormatDuration(d.mode.Budget.Sleep), advice.Raise(advice.Sleep))
}
