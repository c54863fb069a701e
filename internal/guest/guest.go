package guest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// A Result is what a script gave.
type Result = wire.Result

// Config is the host's side of a guest. Its zero value is usable.
type Config struct {
	// Limits bound the bridge, and with it the script's context and value.
	Limits bridge.Limits
	// Handler serves the guest's calls, apart from those of this package.
	Handler bridge.Handler
	// StartCompiler starts an Embedded guest that sees the same files as this
	// one, and returns its bridge. Closing that stream must end the process. ctx
	// lasts as long as this guest. The stream should be an [Ender].
	//
	// Node, Bun and Deno call for it, at most once, when a script is anything
	// but a bare JavaScript body with no imports. The other runtimes never do.
	StartCompiler func(ctx context.Context) (io.ReadWriteCloser, error)
	// Trade is needed for a request that offers compiled bytes, or asks for them. What a guest sends
	// out of turn goes to Handler.
	Trade *Trade
}

// ErrNotReady says that a guest ended as it booted.
var ErrNotReady = errors.New("the guest ended before it was ready")

// A Guest is a runtime.
type Guest struct {
	conn     *bridge.Conn
	compiler *compiler
	used     atomic.Bool
	booted   atomic.Bool
	ready    chan json.RawMessage // gets what it said when it had booted
}

// Attach takes ownership of stream, at whose other end is one of this package's
// own guests. That may still be booting: it then finds its script waiting.
func Attach(stream io.ReadWriteCloser, cfg Config) *Guest {
	g := &Guest{compiler: newCompiler(cfg), ready: make(chan json.RawMessage, 1)}
	g.conn = bridge.New(context.Background(), stream, func(ctx context.Context, req bridge.Request) (any, error) {
		switch {
		case req.Method == wire.MethodReady:
			if !g.booted.Swap(true) {
				g.ready <- req.Params
			}
			return nil, nil
		case req.Method == wire.MethodCompile && !req.Notification:
			return g.compiler.compile(ctx, req.Params)
		case cfg.Trade != nil && req.Notification && (req.Method == wire.MethodTake || req.Method == wire.MethodKeep):
			if err := cfg.Trade.serve(stream, req); !errors.Is(err, errTrade) {
				return nil, nil
			}
		}
		if cfg.Handler != nil {
			return cfg.Handler(ctx, req)
		}
		return nil, bridge.MethodNotFound(req.Method)
	}, cfg.Limits)
	return g
}

// Connect is [Attach] for a guest of anyone's making, and waits until it has
// booted. ctx bounds only that wait.
func Connect(ctx context.Context, stream io.ReadWriteCloser, cfg Config) (*Guest, error) {
	g := Attach(stream, cfg)
	var err error
	select {
	case params := <-g.ready:
		var r wire.Ready
		if json.Unmarshal(params, &r) == nil && r.Protocol == wire.Protocol {
			return g, nil
		}
		err = fmt.Errorf("the guest doesn't speak version %d of the protocol", wire.Protocol)
	case <-g.conn.Done():
		err = fmt.Errorf("%w: %w", ErrNotReady, g.conn.Err())
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	g.Close()
	return nil, err
}

// Run runs the guest's one script. Having answered, the guest exits: with the
// status of a shell script, else with 0 for a value and 1 for a failure.
//
// If the script gave no value, the error is an [*Error]. Any other error is the
// host's: [ErrNotReady], a request that isn't valid, a compiler that didn't start,
// or the cause of ctx. A script that is still running then must be killed by the caller.
func (g *Guest) Run(ctx context.Context, req Request) (Result, error) {
	req, err := checkRequest(req)
	if err != nil {
		return Result{}, err
	}
	if g.used.Swap(true) {
		return Result{}, errors.New("a guest runs only one script")
	}
	raw, err := g.conn.Call(ctx, wire.MethodRun, req)
	if err != nil {
		return Result{}, g.explain(ctx, err)
	}
	var res Result
	if json.Unmarshal(raw, &res) != nil || res.Value == nil || res.ExitCode < 0 || res.ExitCode > 255 {
		return Result{}, newError(wire.KindProtocol, "the guest's answer is not a result")
	}
	return res, nil
}

// explain turns the error of a call into the one that Run returns.
func (g *Guest) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if startErr := g.compiler.startError(); startErr != nil {
		return startErr
	}
	if answer, ok := errors.AsType[*bridge.Error](err); ok {
		return Reported(answer)
	}
	if ended := g.conn.Err(); ended != nil && errors.Is(err, ended) {
		if !g.booted.Load() {
			return fmt.Errorf("%w: %w", ErrNotReady, ended)
		}
		return endedError(ended)
	}
	return fmt.Errorf("send the script and its context: %w", err)
}

// Done returns a channel that is closed when the guest has gone, so that a pool
// can drop it.
func (g *Guest) Done() <-chan struct{} { return g.conn.Done() }

// Close closes the bridge, and the compiler's. An idle guest then exits.
func (g *Guest) Close() {
	g.conn.Close()
	g.compiler.close()
}
