package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"strconv"
	"sync"
	"time"
)

// A Conn is one end of a bridge. Its methods are safe for concurrent use.
type Conn struct {
	stream  io.ReadWriteCloser
	direct  Direct // stream, or nil
	handler Handler
	limits  Limits

	reader   *reader
	seq      int64 // counts the requests and notifications read
	shortcut shortcut

	ctx     context.Context // its cause is why the connection ended
	cancel  context.CancelCauseFunc
	closing sync.Once
	drained chan struct{} // closed when the reader has stopped
	turn    chan struct{} // holds a token while a message is being written

	bulky     sync.Mutex // is held while a [Bulky] answer is encoded and written
	unwritten chunks     // belongs to whoever has the turn

	mu          sync.Mutex
	lastID      int64
	calls       map[string]call               // this end's, by id
	answered    time.Time                     // when the last of them was, on a Direct stream
	serving     map[string]context.CancelFunc // the peer's unanswered requests, by id
	servingSize int                           // their total size
	refusals    int                           // refused requests whose answers are not yet written
}

// New starts a connection on stream, and takes ownership of it. Closing the
// stream must interrupt its Read and Write. A nil handler serves no methods.
// The handlers' contexts derive from ctx; when it is done, the connection ends.
func New(ctx context.Context, stream io.ReadWriteCloser, handler Handler, limits Limits) *Conn {
	c := &Conn{
		stream:  stream,
		handler: handler,
		limits:  limits.withDefaults(),
		drained: make(chan struct{}),
		turn:    make(chan struct{}, 1),
		calls:   map[string]call{},
		serving: map[string]context.CancelFunc{},
	}
	c.direct, _ = stream.(Direct)
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	context.AfterFunc(c.ctx, c.closeStream)
	c.reader, c.shortcut.read = newReader(stream, c.limits), c.read
	go c.read()
	return c
}

// Call calls a method of the peer and waits for its result. If the method
// fails, the error is an [*Error]. If ctx is done first, Call tells the peer to
// stop and returns the context's cause at once, even if the peer isn't reading.
func (c *Conn) Call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	answer := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := strconv.FormatInt(c.lastID, 10)
	brisk := c.direct != nil && time.Since(c.answered) < briskGap
	c.calls[id] = call{answer, brisk}
	c.mu.Unlock()
	defer c.forget(id)

	if err := c.send(ctx, []byte(id), method, params); err != nil {
		return nil, err
	}
	if c.direct != nil {
		c.readOwn(id, brisk)
	}
	var m message
	select {
	case m = <-answer:
	case <-ctx.Done():
		go func() {
			// This fails only when the connection has ended, and the call with it.
			_ = c.Notify(c.ctx, methodCancel, json.RawMessage(`{"id":`+id+`}`))
		}()
		return nil, context.Cause(ctx)
	case <-c.ctx.Done():
		select {
		case m = <-answer: // a peer may answer and then hang up
		default:
			return nil, c.Err()
		}
	}
	if m.failure != nil {
		return nil, m.failure
	}
	return m.result, nil
}

// Notify sends a message that has no answer. It returns once the message has
// its place in the stream, which may be before it is written.
func (c *Conn) Notify(ctx context.Context, method string, params any) error {
	return c.send(ctx, nil, method, params)
}

// Done returns a channel that is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err returns why the connection ended, or nil while it lasts.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// Close ends the connection: calls fail with [ErrClosed], and the handlers'
// contexts are canceled. It waits for the handler of a notification, which
// therefore must not call it, but not for those of requests.
func (c *Conn) Close() {
	c.cancel(ErrClosed)
	c.closeStream()
	<-c.drained
}

func (c *Conn) closeStream() {
	c.closing.Do(func() { _ = c.stream.Close() })
}

func (c *Conn) send(ctx context.Context, id []byte, method string, params any) error {
	if method == "" || len(method) > maxName {
		return errors.New("a method's name must have 1 to " + strconv.Itoa(maxName) + " bytes")
	}
	line, err := encodeMessage(id, method, "params", params, c.limits.Message)
	if err != nil {
		return err
	}
	if err := c.awaitTurn(ctx); err != nil {
		return err
	}
	if c.direct != nil && fitsFrame(line) {
		if line = line[c.direct.TryWrite(line):]; len(line) == 0 {
			<-c.turn
			return nil
		}
	}
	// Half a message can't be taken back, so the write outlives a canceled caller.
	go c.write(line)
	return nil
}

// awaitTurn waits for the right to call write once.
func (c *Conn) awaitTurn(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := c.Err(); err != nil {
		return err
	}
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.ctx.Done():
		return c.Err()
	}
}

// write writes a message and gives up the turn. A write fails when the peer has
// gone. Ending the connection is then left to the reader, which must first see
// the answers that the peer left behind.
func (c *Conn) write(line []byte) {
	if fitsFrame(line) {
		_, _ = c.stream.Write(line)
	} else {
		c.unwritten.writeAll(c.stream) // of a [Bulky] answer, since two messages' chunks cannot mix
		c.unwritten = chunksOf(line)
		c.unwritten.writeAll(c.stream)
	}
	<-c.turn
}

func (c *Conn) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.calls, id)
}

// read dispatches messages until the connection ends, or another goroutine has
// taken its place. Reading never waits for a write, so two ends that both write
// first can't deadlock.
func (c *Conn) read() {
	for c.ctx.Err() == nil {
		var serve func()
		m, err := c.reader.next()
		if err == nil && m.method != "" {
			serve, err = c.dispatch(m)
		}
		switch {
		case err != nil:
			c.cancel(err)
		case m.method == "":
			if !c.deliver(m) {
				return
			}
			// The caller would otherwise wait for another thread to wake, while this one reads on.
			runtime.Gosched()
		case serve == nil:
		case !c.shortcut.suits(c.reader.in.Buffered()) || !c.servingOne():
			go c.shortcut.timed(serve)
		case !c.shortcut.take(serve):
			return
		}
	}
	close(c.drained)
}
