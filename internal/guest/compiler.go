package guest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// A compiler relays a guest's compile calls to an embedded guest, unread. That
// one sees the same files, so a guest gains nothing by what it asks.
type compiler struct {
	cfg    Config
	ctx    context.Context
	cancel context.CancelFunc

	once  sync.Once
	guest *Guest
	err   atomic.Pointer[error]
}

func newCompiler(cfg Config) *compiler {
	c := &compiler{cfg: cfg}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

func (c *compiler) compile(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	c.once.Do(func() {
		if err := c.start(); err != nil {
			err = fmt.Errorf("start the compiler: %w", err)
			c.err.Store(&err)
		}
	})
	if c.guest == nil {
		return nil, errors.New("there is no compiler")
	}
	result, err := c.guest.conn.Call(ctx, wire.MethodCompile, params)
	if errors.Is(err, bridge.ErrClosed) {
		return nil, errors.New("the compiler stopped: the source is too large, or nested too deeply")
	}
	return result, err
}

func (c *compiler) start() error {
	if c.cfg.StartCompiler == nil {
		return errors.New("the script needs one, and Config.StartCompiler is nil")
	}
	stream, err := c.cfg.StartCompiler(c.ctx)
	if err != nil {
		return err
	}
	// The bundle is no output of the script's, so the limits for those don't apply.
	c.guest, err = Connect(c.ctx, stream, Config{})
	return err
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
