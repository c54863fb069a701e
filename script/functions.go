package script

import (
	"context"
	"errors"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/policy"
)

// Functions gives an ordinary script tools to call, beside all that the policy grants it: fetch, variables, secrets and
// files. So whatever a tool gives it can leave by those ways; [CodeMode] is for a script that must have none.
//
// Its fields are those of CodeMode. Running does not change it, so one may serve many runs at once.
type Functions struct {
	Tools     []Tool
	Ceiling   Effect
	Authorize func(ctx context.Context, call Invocation) error
	Trace     func(hutch.Call)
	Image     func(Image)

	// Budget bounds the calls. Its Time, CPU, Memory, Output, ConsoleLines and LineLength must be zero, since the
	// policy's limits hold.
	Budget Budget
}

// callingDriver is the host's side of a run whose script has tools.
type callingDriver struct {
	*driver
	dispatcher
	lockstep *lockstep // nil without a journal
}

// withFunctions turns d into a driver that serves f.
func withFunctions(d *driver, f Functions) *callingDriver {
	c := &callingDriver{driver: d}
	switch b := f.Budget; {
	case d.invalid != nil:
	case d.runtime == guest.Shell:
		d.invalid = errors.New("a shell script cannot call the host's functions; write it in JavaScript, TypeScript or Python")
	case b.Time != 0 || b.CPU != 0 || b.Memory != 0 || b.Output != 0 || b.ConsoleLines != 0 || b.LineLength != 0:
		d.invalid = errors.New("the Budget of Functions bounds only calls; set time, CPU, memory and output in the policy's limits")
	default:
		d.request.Tools, d.invalid = c.offerTools(CodeMode{
			Tools: f.Tools, Ceiling: f.Ceiling, Authorize: f.Authorize, Trace: f.Trace, Image: f.Image, Budget: b,
		})
	}
	return c
}

// offerTools readies the driver to serve the calls of mode, and gives what the guest must know of them.
func (c *callingDriver) offerTools(mode CodeMode) (tools *wire.Tools, err error) {
	if err := checkEffect(mode.Ceiling); err != nil {
		return nil, err
	}
	if mode.Budget, err = mode.Budget.settled(); err != nil {
		return nil, err
	}
	budget := mode.Budget
	if c.tools, err = newToolset(mode.Tools, budget.PerTool); err != nil {
		return nil, err
	}
	c.mode = mode
	c.ledger.trace, c.ledger.image, c.ledger.maxImages = mode.Trace, mode.Image, budget.Images
	// A guest measures arguments in characters, of up to four bytes. The window keeps them within one message's size.
	window := min(max(int(12*policy.MiB/budget.Arguments), 1), maxInFlight)
	if c.journal == nil {
		c.limits, c.handler = bridge.Limits{Requests: 3 * maxInFlight, Admit: c.admit}, c.serve
	} else {
		if c.journal.Header == nil {
			err = c.journal.Add(c.newHeader(window))
		}
		if err != nil {
			return nil, err
		}
		window = min(c.journal.Header.Window, maxInFlight)
		c.lockstep = newLockstep(&c.dispatcher, c.journal)
		c.handler = c.lockstep.handle
	}
	c.unanswered = int64(window) * (4*int64(budget.Arguments) + 4*maxToolName)
	return &wire.Tools{Namespaces: c.tools.namespaces, MaxArguments: int64(budget.Arguments), Window: window, Sleeps: maxInFlight}, nil
}

func (c *callingDriver) Drive(ctx context.Context, process launch.Process) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c.stop, c.clock = stop, process.Clock
	if c.lockstep == nil {
		defer c.start(ctx, c.ledger.attach)()
		c.driver.Drive(ctx, process)
		return
	}
	end := c.start(ctx, c.lockstep.attach)
	c.driver.Drive(ctx, process)
	c.err = c.lockstep.close(c.err)
	end()
}

func (c *callingDriver) Conclude(exitCode int, tail string) launch.Outcome {
	if errors.Is(c.err, errCallLimit) {
		return fail(hutch.CallLimit, "made more than %d calls; %v", c.mode.Budget.Calls, advice.Raise(advice.Calls))
	}
	if halted, ok := errors.AsType[halt](c.err); ok {
		return fail(halted.code, "%w", halted.error)
	}
	return c.driver.Conclude(exitCode, tail)
}

// complete adds the trace to the Result. Conclude cannot, being skipped at a limit.
func (c *callingDriver) complete(res *hutch.Result) { res.Calls = append(res.Calls, c.ledger.calls...) }
