package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/script"
)

// A toolRun passes the calls of one script to the client's tools, which name it by its handle.
type toolRun struct {
	server *server
	ctx    context.Context // the request's
	events *outbox
	handle protocol.Handle

	mu     sync.Mutex
	tools  context.Context // some call's: package script knows the run by it. It is nil before the first and after the end
	clocks map[protocol.Handle]bool
}

func (s *server) newToolRun(ctx context.Context, events *outbox) *toolRun {
	r := &toolRun{server: s, ctx: ctx, events: events}
	r.handle = s.handles.add(r, nil)
	return r
}

// end releases the run's handle, and those of the clocks that its tools left stopped.
func (r *toolRun) end() {
	r.server.handles.close(r.handle)
	r.mu.Lock()
	clocks := r.clocks
	r.tools, r.clocks = nil, nil
	r.mu.Unlock()
	for clock := range clocks {
		r.server.handles.close(clock)
	}
}

// bind gives a tool that calls the client's.
func (r *toolRun) bind(given protocol.Tool) (script.Tool, error) {
	tool := describeTool(given)
	if given.Call == 0 {
		return tool, invalid("the tool %.600q has no function to call", given.Namespace+"."+given.Name)
	}
	tool.Call = func(ctx context.Context, args json.RawMessage) (any, error) {
		return askDuring(ctx, r, given.Call, protocol.ToolCall{Run: r.handle, Arguments: args})
	}
	if given.Classify != 0 {
		tool.Classify = func(args json.RawMessage) (script.Effect, string) {
			class, err := invoke(r.ctx, r.server, given.Classify, args)
			if err != nil {
				return script.Destructive, ""
			}
			return script.Effect(class.Effect), class.Kind
		}
	}
	return tool, nil
}

func (r *toolRun) authorizer(authorize protocol.Func[protocol.Authorization, protocol.Verdict]) func(context.Context, script.Invocation) error {
	return func(ctx context.Context, call script.Invocation) error {
		verdict, err := askDuring(ctx, r, authorize, protocol.Authorization{
			Run: r.handle, Seq: call.Seq, Namespace: call.Namespace, Name: call.Name, Arguments: call.Args,
			Effect: protocol.Effect(call.Effect), Kind: call.Kind, Suspended: call.Suspended, Approved: call.Approved,
		})
		switch {
		case err != nil:
			return err
		case verdict == protocol.Allow:
			return nil
		case verdict == protocol.Suspend:
			return script.ErrSuspend
		}
		return fmt.Errorf("%s.%s: the application refused the call", call.Namespace, call.Name)
	}
}

// askDuring invokes a function of the client's for the call whose context is ctx, and gives its failure as a tool's.
func askDuring[Argument, Result any](ctx context.Context, r *toolRun, f protocol.Func[Argument, Result], argument Argument) (Result, error) {
	r.mu.Lock()
	if ctx.Err() == nil { // so the run has not ended
		r.tools = ctx
	}
	r.mu.Unlock()
	result, err := invoke(ctx, r.server, f, argument)
	if err == nil {
		return result, nil
	}
	if r.ctx.Err() != nil || r.server.client.Err() != nil {
		// The run is about to end, which may be why this failed. A failure that came first would enter the journal as
		// the call's outcome, though a write may have taken effect and a read must be made again.
		<-ctx.Done()
		return result, err
	}
	failed, answered := errors.AsType[*failure](err)
	if !answered {
		return result, err
	}
	if failed.InDoubt {
		script.ReportDoubt(ctx)
	}
	return result, &script.ToolError{Code: failed.Code, Message: failed.Error()}
}

var errNoCall = errors.New("the run is closed")

func (s *server) attach(_ context.Context, params protocol.AttachParams) (none protocol.None, _ error) {
	r, err := lookUp[*toolRun](&s.handles, params.Run, "run")
	if err != nil {
		return none, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tools == nil {
		return none, fail(protocol.Closed, errNoCall)
	}
	err = script.Attach(r.tools, script.Image(params.Image))
	if refused, ok := errors.AsType[*script.ToolError](err); ok {
		return none, &failure{err, protocol.Failure{Code: refused.Code}}
	}
	return none, err
}

func (s *server) stopClock(_ context.Context, params protocol.StopClockParams) (clock protocol.Held, _ error) {
	r, err := lookUp[*toolRun](&s.handles, params.Run, "run")
	if err != nil {
		return clock, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tools == nil {
		return clock, fail(protocol.Closed, errNoCall)
	}
	if r.clocks == nil {
		r.clocks = map[protocol.Handle]bool{}
	}
	clock.Handle = s.handles.add(nil, script.StopClock(r.tools))
	r.clocks[clock.Handle] = true
	return clock, nil
}
