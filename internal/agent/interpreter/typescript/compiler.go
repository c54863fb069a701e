package typescript

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// The limits of the compiler's process.
const (
	memory    = 512 << 20
	patience  = 30 * time.Second // for one cell
	idleLife  = time.Minute
	maxAnswer = 16 << 20
)

// A Starter starts the compiler's process, which is killed when ctx is done. Reads and writes fail once it is dead.
type Starter func(ctx context.Context) (io.ReadWriter, error)

// A Compiler has a process only while cells are coming. It is safe for concurrent use.
type Compiler struct {
	start Starter
	turn  chan struct{} // has a token while the fields below are in use

	stream io.ReadWriter // nil without a process
	kill   context.CancelFunc
	idle   *time.Timer
}

// NewCompiler starts nothing yet.
func NewCompiler(start Starter) *Compiler {
	return &Compiler{start: start, turn: make(chan struct{}, 1)}
}

// Compile gives a [*SyntaxError] for a mistake in source.
func (c *Compiler) Compile(ctx context.Context, source string) (Compiled, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return Compiled{}, context.Cause(ctx)
	}
	reused := c.stream != nil
	got, err := c.ask(source)
	if errors.Is(err, errStopped) && reused { // it may have been dead already
		got, err = c.ask(source)
	}
	if got.Error != nil {
		return Compiled{}, got.Error
	}
	return got.Compiled, err
}

var errStopped = errors.New("the TypeScript compiler stopped: the cell is too large, or nested too deeply")

func (c *Compiler) ask(source string) (got answer, err error) {
	if c.stream == nil {
		if err := c.launch(); err != nil {
			return got, fmt.Errorf("cannot start the TypeScript compiler: %w", err)
		}
	}
	c.idle.Reset(idleLife)
	defer time.AfterFunc(patience, c.kill).Stop()
	if json.NewEncoder(c.stream).Encode(source) != nil || json.NewDecoder(io.LimitReader(c.stream, maxAnswer)).Decode(&got) != nil {
		c.idle.Stop()
		c.kill()
		c.stream = nil
		return answer{}, errStopped
	}
	return got, nil
}

func (c *Compiler) launch() error {
	life, kill := context.WithCancel(context.Background())
	stream, err := c.start(life)
	if err != nil {
		kill()
		return err
	}
	c.stream, c.kill, c.idle = stream, kill, time.AfterFunc(idleLife, kill)
	return nil
}
