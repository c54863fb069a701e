package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// maxMessage bounds one message from Chromium, whose size a page can choose.
const maxMessage = 128 << 20

var errDetached = errors.New("the page is gone")

// params are the arguments of a command.
type params map[string]any

// conn speaks the DevTools protocol with the browser and all of its targets, over chromedp's pipe.
// chromedp's own contexts attach to a page after it has begun to run, which is too late for a pop-up.
type conn struct {
	pipe *chromedp.PipeConn
	done chan struct{}
	err  error // why done is closed

	mu      sync.Mutex
	lastID  int64
	pending map[int64]pendingCall
}

type pendingCall struct {
	target string
	reply  chan *cdproto.Message // closed if the target goes away
}

func newConn(replies io.ReadCloser, commands io.WriteCloser) *conn {
	return &conn{
		pipe: chromedp.NewPipeConn(&boundedReader{ReadCloser: replies, limit: maxMessage}, commands),
		done: make(chan struct{}), pending: map[int64]pendingCall{},
	}
}

// serve reads until the pipe ends. Events are handled in order, so handle may post but must not call.
func (c *conn) serve(handle func(from, method string, data []byte)) {
	defer close(c.done)
	for {
		msg := new(cdproto.Message)
		if c.err = c.pipe.Read(context.Background(), msg); c.err != nil {
			return
		}
		if msg.Method != "" {
			handle(string(msg.SessionID), string(msg.Method), msg.Params)
			continue
		}
		c.mu.Lock()
		if call, ok := c.pending[msg.ID]; ok {
			delete(c.pending, msg.ID)
			call.reply <- msg
		}
		c.mu.Unlock()
	}
}

// failure is nil while the connection lasts.
func (c *conn) failure() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

// abandon fails the calls that wait for a target.
func (c *conn) abandon(to string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, call := range c.pending {
		if call.target == to {
			delete(c.pending, id)
			close(call.reply)
		}
	}
}

// post sends a command whose reply does not matter. A pipe that breaks is noticed by its reader.
func (c *conn) post(to, method string, p params) { _, _ = c.send(to, method, p, nil) }

func (c *conn) send(to, method string, p params, reply chan *cdproto.Message) (id int64, err error) {
	msg := &cdproto.Message{SessionID: target.SessionID(to), Method: cdproto.MethodType(method)}
	if p != nil {
		if msg.Params, err = json.Marshal(p); err != nil {
			return 0, err
		}
	}
	c.mu.Lock()
	c.lastID++
	msg.ID = c.lastID
	if reply != nil {
		c.pending[msg.ID] = pendingCall{to, reply}
	}
	c.mu.Unlock()
	_ = c.pipe.Write(context.Background(), msg)
	return msg.ID, nil
}

// call sends a command to a target's protocol session, or with "" to the browser, and decodes the reply
// into result, unless that is nil.
func (c *conn) call(ctx context.Context, to, method string, p params, result any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	reply := make(chan *cdproto.Message, 1)
	id, err := c.send(to, method, p, reply)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.pending, id)
		return ctx.Err()
	case <-c.done:
		return c.err
	case msg := <-reply:
		switch {
		case msg == nil:
			return errDetached
		case msg.Error != nil:
			return msg.Error
		case result == nil:
			return nil
		}
		return json.Unmarshal(msg.Result, result)
	}
}

// rejected reports whether Chromium answered a command with an error, or its target went away: the usual
// sign that the page changed meanwhile.
func rejected(err error) bool {
	_, ok := errors.AsType[*cdproto.Error](err)
	return ok || errors.Is(err, errDetached)
}

// boundedReader fails once more than limit bytes have come since the zero byte that ends a message.
type boundedReader struct {
	io.ReadCloser
	limit, run int
}

func (r *boundedReader) Read(p []byte) (int, error) {
	if r.run > r.limit {
		return 0, errors.New("the page is too large to read")
	}
	n, err := r.ReadCloser.Read(p)
	if i := bytes.LastIndexByte(p[:n], 0); i >= 0 {
		r.run = n - i - 1
	} else {
		r.run += n
	}
	return n, err
}
