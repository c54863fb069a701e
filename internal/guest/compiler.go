package guest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/reexec/helper"
)

// A compiler relays a guest's compile calls to an embedded guest, unread. That
// one sees the same files, so a guest gains nothing by what it asks.
type compiler struct {
	cfg    Config
	ctx    context.Context
	cancel context.CancelFunc

	once   sync.Once
	stream io.ReadWriteCloser
	guest  *Guest
	err    atomic.Pointer[error]
}

func newCompiler(cfg Config) *compiler {
	c := &compiler{cfg: cfg}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

func (c *compiler) compile(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	c.once.Do(func() {
		err := c.start()
		if errors.Is(err, ErrNotReady) {
			err = cmp.Or(c.preempted(), err)
		}
		c.record(err)
	})
	if c.guest == nil {
		return nil, errors.New("there is no compiler")
	}
	result, err := c.guest.conn.Call(ctx, wire.MethodCompile, params)
	if errors.Is(err, bridge.ErrClosed) {
		c.record(c.preempted()) // it readies itself at the first call
		return nil, errors.New("the compiler stopped: the source is too large, or nested too deeply")
	}
	return result, err
}

func (c *compiler) start() (err error) {
	if c.cfg.StartCompiler == nil {
		return errors.New("the script needs one, and Config.StartCompiler is nil")
	}
	c.stream, err = c.cfg.StartCompiler(c.ctx)
	if err != nil {
		return err
	}
	// The bundle is no output of the script's, so the limits for those don't apply.
	c.guest, err = Connect(c.ctx, c.stream, Config{})
	return err
}

// An Ender is a bridge that can say how the process at its other end ended.
type Ender interface {
	// Ended waits for the process, and gives its exit code and the end of its output.
	Ended() (exitCode int, tail string)
}

// preempted is [helper.Preempted] for a compiler that has closed its bridge.
func (c *compiler) preempted() error {
	if process, ok := c.stream.(Ender); ok {
		return helper.Preempted(process.Ended())
	}
	return nil
}

// record keeps err, unless it is nil, as why the compiler couldn't be started.
func (c *compiler) record(err error) {
	if err != nil {
		err = fmt.Errorf("start the compiler: %w", err)
		c.err.Store(&err)
	}
}

// startError returns why the compiler couldn't be started, if that was tried.
func (c *compiler) startError() error {
	if err := c.err.Load(); err != nil && c.ctx.Err() == nil {
		return *err
	}
	return nil
}

func (c *compiler) close() {
	c.cancel()
	c.once.Do(func() {}) // waits for a start in progress, and prevents a later one
	if c.guest != nil {
		c.guest.Close()
	}
}
