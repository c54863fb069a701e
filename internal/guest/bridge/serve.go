package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// A Request is a call or a notification from the peer.
type Request struct {
	Method string
	Params json.RawMessage // valid JSON, or nil
	// Seq grows in the order of arrival, which concurrent handlers can't otherwise tell.
	Seq int64
	// Notification is true if the peer expects no answer.
	Notification bool
	// Ticket is what Limits.Admit gave for this request.
	Ticket any
}

// A Handler serves the peer. Its result is encoded as JSON. An [*Error] reaches
// the peer as it is, and any other error as CodeFailed. A panic fails that call
// alone, and its value is kept from the peer.
//
// Calls are served concurrently, each with a context that ends with the
// connection or when the peer cancels. Notifications are handled one by one,
// and nothing is read meanwhile: their handler must not wait for the peer.
type Handler func(ctx context.Context, req Request) (any, error)

// Bulky wraps a handler's result that may be long. Other messages are then written
// while it is encoded, and between its chunks, so that later ones may overtake it.
type Bulky struct{ Result any }

// dispatch acts on a request or a notification. For a request it returns the
// function that serves it. An error ends the connection.
func (c *Conn) dispatch(m message) (serve func(), err error) {
	c.seq++
	req := Request{Method: m.method, Params: m.params, Seq: c.seq, Notification: m.id == nil}
	switch {
	case !req.Notification:
		if c.limits.Admit != nil {
			req.Ticket = c.limits.Admit(req)
		}
		return c.admit(string(m.id), m.size, req)
	case m.method == methodCancel:
		c.cancelRequest(m.params)
	default:
		_, _ = c.handle(c.ctx, req)
	}
	return nil, nil
}

// admit makes room for a request, or starts to refuse it.
func (c *Conn) admit(id string, size int, req Request) (serve func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.serving[id] != nil {
		return nil, violation("two requests in flight have the same id")
	}
	if len(c.serving) >= c.limits.Requests || c.servingSize+size > c.limits.Message {
		if c.refusals >= maxRefusals {
			return nil, violation("requests keep coming while their refusals go unread")
		}
		c.refusals++
		refusal := &Error{Code: CodeOverloaded, Message: fmt.Sprintf(
			"too many calls at once: the limit is %d, of %d bytes in all", c.limits.Requests, c.limits.Message)}
		go c.answer(id, nil, refusal, func() { c.refusals-- })
		return nil, nil
	}

	ctx, cancel := context.WithCancel(c.ctx)
	c.serving[id] = cancel
	c.servingSize += size
	return func() {
		result, err := c.handle(ctx, req)
		cancel()
		c.answer(id, result, err, func() {
			delete(c.serving, id)
			c.servingSize -= size
		})
	}, nil
}

func (c *Conn) servingOne() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.serving) == 1
}

func (c *Conn) cancelRequest(params []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, value := range Members(params) {
		if cancel := c.serving[string(value)]; name == "id" && cancel != nil {
			cancel()
		}
	}
}

func (c *Conn) handle(ctx context.Context, req Request) (result any, err error) {
	if c.handler == nil {
		return nil, MethodNotFound(req.Method)
	}
	defer func() {
		if recover() != nil {
			result, err = nil, &Error{Code: CodeInternal, Message: req.Method + " panicked"}
		}
	}()
	return c.handler(ctx, req)
}

// answer writes a response. It calls release, under the lock, just before the
// peer can see the response, so that the peer may reuse the id and the slot.
// Encoding waits for the turn too: a peer that doesn't read holds up one
// encoded answer, and one that is [Bulky], not one for each request.
func (c *Conn) answer(id string, result any, failure error, release func()) {
	var line []byte
	bulky, yields := result.(Bulky)
	if yields {
		c.bulky.Lock()
		defer c.bulky.Unlock()
		line = c.answerLine(id, bulky.Result, failure)
	}
	if c.awaitTurn(c.ctx) != nil {
		return
	}
	if !yields {
		line = c.answerLine(id, result, failure)
	}
	c.mu.Lock()
	release()
	c.mu.Unlock()
	if yields && !fitsFrame(line) {
		c.writeYielding(line)
	} else {
		c.write(line)
	}
	if c.direct != nil {
		c.shortcut.endSeries() // the peer's next request follows
	}
}

// writeYielding is write for a long message that gives up the turn after each chunk.
func (c *Conn) writeYielding(line []byte) {
	c.unwritten = chunksOf(line)
	for len(c.unwritten.text) > 0 {
		c.unwritten.writeNext(c.stream)
		<-c.turn
		if c.awaitTurn(c.ctx) != nil {
			return
		}
	}
	<-c.turn
}

// answerLine encodes a response, or else why that cannot be done.
func (c *Conn) answerLine(id string, result any, failure error) []byte {
	line, err := c.encodeAnswer(id, result, failure)
	if err != nil {
		// This is short and can be encoded, so it needs no limit and can't fail.
		line, _ = encodeMessage([]byte(id), "", "error",
			&Error{Code: CodeInternal, Message: fmt.Sprintf("%.1024s", err)}, MaxFrame)
	}
	return line
}

func (c *Conn) encodeAnswer(id string, result any, failure error) (line []byte, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("encoding the answer panicked")
		}
	}()
	if failure == nil {
		return encodeMessage([]byte(id), "", "result", result, c.limits.Message)
	}
	wire, ok := errors.AsType[*Error](failure)
	if !ok {
		wire = &Error{Code: CodeFailed, Message: failure.Error()}
		if errors.Is(failure, context.Canceled) {
			wire.Code = CodeCanceled
		}
	}
	return encodeMessage([]byte(id), "", "error", wire, c.limits.Message)
}
