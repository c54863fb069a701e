// Package fetch is the HTTP client behind the embedded guest's fetch. It runs in
// the guest's process, so the sandbox's network policy applies to it as to any
// program: it resolves names by /etc/resolv.conf, and heeds no proxy variable.
// Where it can make no socket, it gets its connections from package tunnel.
// Windows confines no connections, so there it applies the policy's rules by itself.
//
// It makes single HTTP/1.1 exchanges and decodes their bodies. Redirects, and
// all else that the Fetch standard says, are left to js/web/fetch.cjs.
package fetch

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/guest/embedded"
)

func init() {
	embedded.OfferFetcher(func(emit func(embedded.FetchEvent)) embedded.Fetcher {
		return &client{transport: newTransport(), emit: emit}
	})
}

// A body is read at most window chunks ahead of the script. That bounds memory,
// and lets a short body that nobody reads give its connection back.
const (
	chunkSize = 64 << 10
	window    = 2
)

var buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// A client is the guest's [embedded.Fetcher].
type client struct {
	transport http.RoundTripper
	emit      func(embedded.FetchEvent)
	exchanges sync.Map // *exchange, by id
}

// An exchange is one request and its response.
type exchange struct {
	ctx    context.Context
	cancel context.CancelFunc
	emit   func(embedded.FetchEvent)

	unconsumed chan struct{} // holds a token for each chunk that is ahead of the script
	uploads    chan []byte   // the answer to a pull
	unsent     []byte        // what is left of the last answer
	uploaded   bool
}

func (c *client) Start(id int, head string, body []byte) {
	e := &exchange{unconsumed: make(chan struct{}, window), uploads: make(chan []byte, 1)}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.emit = func(event embedded.FetchEvent) {
		event.ID = id
		c.emit(event)
	}
	c.exchanges.Store(id, e)
	go func() {
		defer c.exchanges.Delete(id)
		defer e.cancel()
		if err := e.run(c.transport, head, body); err != nil {
			e.emitJSON(embedded.FetchError, explain(err))
		} else {
			e.emit(embedded.FetchEvent{Kind: embedded.FetchEnd})
		}
	}()
}

func (c *client) Send(id int, chunk []byte) {
	if e, ok := c.exchanges.Load(id); ok {
		select {
		case e.(*exchange).uploads <- chunk:
		default:
		}
	}
}

func (c *client) Resume(id int) {
	if e, ok := c.exchanges.Load(id); ok {
		select {
		case <-e.(*exchange).unconsumed:
		default:
		}
	}
}

func (c *client) Cancel(id int) {
	if e, ok := c.exchanges.Load(id); ok {
		e.(*exchange).cancel()
	}
}

func (e *exchange) emitJSON(kind string, value any) {
	text, _ := json.Marshal(value) // it holds only strings and integers
	e.emit(embedded.FetchEvent{Kind: kind, JSON: string(text)})
}

func (e *exchange) run(transport http.RoundTripper, headJSON string, body []byte) error {
	var head requestHead
	if err := json.Unmarshal([]byte(headJSON), &head); err != nil {
		return err
	}
	var content io.Reader = bytes.NewReader(body)
	if head.Streamed {
		content = e
	}
	req, err := head.request(e.ctx, content)
	if err != nil {
		return err
	}
	res, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	e.emitJSON(embedded.FetchHead, headOf(res))
	decoded, err := decode(res, head.UseNode)
	if err != nil {
		return err
	}
	return e.download(decoded)
}

func (e *exchange) download(body io.Reader) error {
	buf := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buf)
	for {
		n, err := body.Read(buf[:])
		if n > 0 {
			select {
			case e.unconsumed <- struct{}{}:
			case <-e.ctx.Done():
				return e.ctx.Err()
			}
			e.emit(embedded.FetchEvent{Kind: embedded.FetchData, Data: bytes.Clone(buf[:n])})
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Read gives the transport a streamed request body, which it pulls from the script.
func (e *exchange) Read(p []byte) (int, error) {
	if len(e.unsent) == 0 && !e.uploaded {
		e.emit(embedded.FetchEvent{Kind: embedded.FetchPull})
		select {
		case e.unsent = <-e.uploads:
			e.uploaded = len(e.unsent) == 0
		case <-e.ctx.Done():
			return 0, e.ctx.Err()
		}
	}
	if e.uploaded {
		return 0, io.EOF
	}
	n := copy(p, e.unsent)
	e.unsent = e.unsent[n:]
	return n, nil
}
