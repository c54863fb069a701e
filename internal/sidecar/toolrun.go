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
	tools  context.Context // package script knows the run by it; nil until the script has started
	clocks []protocol.Handle
}

func (s *server) newToolRun(ctx context.Context, events *outbox) *toolRun {
	r := &toolRun{server: s, ctx: ctx, events: events}
	r.handle = s.handles.add(r, nil)
	return r
}

func (r *toolRun) start(tools context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tools = tools
}

// context gives the context of the run's tools, unless the run has ended.
func (r *toolRun) context() (context.Context, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tools == nil || r.tools.Err() != nil {
		return nil, errClosed("run")
	}
	return r.tools, nil
}

// end releases the run's handle, and those of the clocks that its tools left stopped.
func (r *toolRun) end() {
	r.server.handles.close(r.handle)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, clock := range r.clocks {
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
			ctx, err := r.context()
			if err != nil {
				return script.Destructive, ""
			}
			class, err := askDuring(ctx, r, given.Classify, args)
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

func (s *server) attach(_ context.Context, params protocol.AttachParams) (none protocol.None, _ error) {
	r, err := lookUp[*toolRun](&s.handles, params.Run, "run")
	if err != nil {
		return none, err
	}
	tools, err := r.context()
	if err != nil {
		return none, err
	}
	err = script.Attach(tools, script.Image(params.Image))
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
	if r.tools == nil || r.tools.Err() != nil { // under the lock, or end could miss this clock
		return clock, errClosed("run")
	}
	clock.Handle = s.handles.add(nil, script.StopClock(r.tools))
	r.clocks = append(r.clocks, clock.Handle)
	return clock, nil
}
