package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	// maxServing is how many API calls of one call are served at once. It bounds the answers in memory.
	maxServing = 8
	// grace is how long a call that has ended waits for its API methods.
	grace = time.Second
)

// A call is one call of a hook, with all that is counted against it.
type call struct {
	hook      string
	instances []any
	ctx       context.Context // of its API methods
	end       context.CancelCauseFunc
	began     time.Time

	// The process's lock guards the rest.
	active         time.Time // when it last showed life
	logs, apiCalls int
	inHost         int           // API methods that are running
	slots          chan struct{} // holds a token for each API call that is being served
	settled        chan struct{} // if not nil, is closed when inHost has dropped to 0
	codes          []Code        // with which its API calls have failed
	verdict        *Error        // set if the host has ended it
}

// call calls a hook of a process that has loaded.
func (proc *process) call(ctx context.Context, request wire.Hook, instances []any) (json.RawMessage, *Error) {
	hook := request.Name
	c := &call{hook: hook, instances: instances, began: time.Now()}
	c.ctx, c.end = context.WithCancelCause(ctx)
	request.Call = proc.begin(c)
	value, err := proc.guest.Call(c.ctx, wire.MethodHook, request)
	abandoned := err != nil && c.ctx.Err() != nil
	proc.finish(request.Call, c)

	if abandoned {
		proc.probe()
	}
	switch answer, answered := errors.AsType[*bridge.Error](err); {
	case c.verdict != nil && c.verdict.Code == Timeout:
		<-proc.done // so that the next call finds the crash counted
		return nil, c.verdict
	case c.verdict != nil:
		return nil, c.verdict
	case err == nil && len(value) <= int(proc.limits.Result):
		return value, nil
	case err == nil:
		return nil, proc.tooLarge(c)
	case ctx.Err() != nil:
		return nil, canceled(ctx)
	case answered:
		return nil, proc.refusal(c, answer)
	case proc.guest.Err() == nil:
		return nil, failure(Invalid, "the input of %s cannot be sent: %w", hook, err)
	}
	select {
	case <-proc.done:
	case <-ctx.Done():
		return nil, canceled(ctx)
	}
	if proc.verdict.Code == Timeout {
		return nil, failure(Crashed, "it was killed during %s, because %w", hook, proc.verdict)
	}
	return nil, proc.verdict
}

func (proc *process) tooLarge(c *call) *Error {
	return failure(Limit, "the value of %s is larger than %v; raise %v", c.hook, proc.limits.Result, advice.PluginResult)
}

// refusal reads a hook's error. It keeps the code only if the host has given that code to this call.
func (proc *process) refusal(c *call, answer *bridge.Error) *Error {
	var data struct {
		Kind wire.Kind `json:"kind"`
		Code Code      `json:"code"`
	}
	_ = json.Unmarshal(answer.Data, &data) // all of it is optional
	if data.Kind == wire.KindTooLarge {
		return proc.tooLarge(c)
	}
	err := proc.thrown(guest.Reported(answer))
	if slices.Contains(c.codes, data.Code) {
		err.Code = data.Code
	}
	return err
}

func (proc *process) begin(c *call) (number int64) {
	proc.console.renew()
	proc.mu.Lock()
	defer proc.mu.Unlock()
	proc.lastCall++
	proc.calls[proc.lastCall], c.active = c, c.began
	if proc.watchdog == nil && proc.life.Err() == nil {
		proc.watchdog = time.AfterFunc(min(proc.limits.Watchdog, proc.limits.Call), proc.watch)
	}
	return proc.lastCall
}

// finish takes a call's API away. The call's fields, apart from inHost, do not change after it.
func (proc *process) finish(number int64, c *call) {
	proc.meter.Reset()
	proc.mu.Lock()
	delete(proc.calls, number)
	c.end(errEnded)
	if c.inHost > 0 {
		c.settled = make(chan struct{})
	}
	proc.mu.Unlock()
	if c.settled != nil {
		select {
		case <-c.settled:
		case <-time.After(grace):
		}
	}
}

var errEnded = errors.New("the call has ended")

// watch kills the process if a call is overdue. One timer serves all calls, because setting one for each
// would wake a thread each time: a later call is never due before the time that it is set for.
func (proc *process) watch() {
	proc.mu.Lock()
	defer proc.mu.Unlock()
	proc.watchdog = nil
	if len(proc.calls) == 0 || proc.life.Err() != nil {
		return
	}
	limits := proc.limits
	next, first := min(limits.Watchdog, limits.Call), (*call)(nil)
	for _, c := range proc.calls {
		left := limits.Call - time.Since(c.began)
		if c.inHost == 0 {
			left = min(left, limits.Watchdog-time.Since(c.active))
		}
		if left < next {
			next, first = left, c
		}
	}
	if next > 0 {
		proc.watchdog = time.AfterFunc(next, proc.watch)
		return
	}
	first.verdict = failure(Timeout, "%s showed no activity for %s; log its progress, or raise %v", first.hook, units.FormatDuration(limits.Watchdog), advice.PluginWatchdog)
	if time.Since(first.began) >= limits.Call {
		first.verdict = failure(Timeout, "%s ran longer than %s; %v", first.hook, units.FormatDuration(limits.Call), advice.Raise(advice.PluginTime))
	}
	proc.stop(first.verdict)
}

func (proc *process) stopWatchdog() {
	proc.mu.Lock()
	defer proc.mu.Unlock()
	if proc.watchdog != nil {
		proc.watchdog.Stop()
	}
}

// probe checks that a call that nobody waits for has not left the process stuck. If it has, the process
// is retired rather than killed, so its other calls keep their chance.
func (proc *process) probe() {
	if proc.probing.Swap(true) {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(proc.life, proc.limits.Watchdog)
		defer cancel()
		if _, err := proc.guest.Call(ctx, wire.MethodPing, nil); errors.Is(err, context.DeadlineExceeded) {
			proc.plugin.stuck(proc)
		}
		proc.probing.Store(false)
	}()
}
