package browser

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress"
)

const (
	maxConns         = 512
	maxFailures      = 256
	handshakeTimeout = 10 * time.Second
)

// proxy is the browser's only way to the network: two SOCKS 5 servers on loopback, one of them for
// WebSockets. Chromium hands them names, which the filter judges, resolves and dials.
type proxy struct {
	filter       *egress.Filter
	web, sockets net.Listener
	refused      func(error) // told of each WebSocket that is refused
	slots        chan struct{}
	ctx          context.Context
	cancel       context.CancelFunc
	running      sync.WaitGroup

	mu          sync.Mutex
	writable    context.Context // ended while the browser is read-only, and with it every WebSocket
	stopWriting context.CancelFunc
	failures    map[string]error // of the last connection, by host and port
}

func newProxy(cfg egress.Config, refused func(error)) (*proxy, error) {
	p := &proxy{refused: refused, slots: make(chan struct{}, maxConns), failures: map[string]error{}}
	var err error
	if p.filter, err = egress.New(cfg); err != nil {
		return nil, err
	}
	if p.web, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	if p.sockets, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
		return nil, errors.Join(err, p.web.Close())
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.writable, p.stopWriting = context.WithCancel(p.ctx)
	p.running.Go(func() { p.accept(p.web) })
	p.running.Go(func() { p.accept(p.sockets) })
	return p, nil
}

func (p *proxy) close() {
	p.cancel()
	_, _ = p.web.Close(), p.sockets.Close()
	p.running.Wait()
	p.filter.Close()
}

func (p *proxy) setReadOnly(readOnly bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if readOnly {
		p.stopWriting()
	} else if p.writable.Err() != nil {
		p.writable, p.stopWriting = context.WithCancel(p.ctx)
	}
}

// writing gives a context that ends when the browser becomes read-only.
func (p *proxy) writing() context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writable
}

// failure says why the last connection to a host failed. Chromium tells only that it did.
func (p *proxy) failure(host string, port uint16) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failures[hostPort(host, port)]
}

func hostPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

func (p *proxy) accept(l net.Listener) {
	for p.ctx.Err() == nil {
		client, err := l.Accept()
		if err != nil { // closed, or out of descriptors for now
			_ = pause(p.ctx, 50*time.Millisecond)
			continue
		}
		select {
		case p.slots <- struct{}{}:
			p.running.Go(func() {
				p.serve(client, l == p.sockets)
				<-p.slots
			})
		default:
			_ = client.Close()
		}
	}
}

func (p *proxy) serve(client net.Conn, webSocket bool) {
	defer func() { _ = client.Close() }()
	defer context.AfterFunc(p.ctx, func() { _ = client.Close() })()
	_ = client.SetReadDeadline(time.Now().Add(handshakeTimeout))
	host, port, err := handshake(client)
	if err != nil {
		return
	}
	_ = client.SetReadDeadline(time.Time{})
	ctx := p.ctx
	if webSocket {
		ctx = p.writing()
	}
	server, err := p.connect(ctx, host, port, webSocket)
	if err != nil {
		_, _ = client.Write([]byte{5, 2, 0, 1, 0, 0, 0, 0, 0, 0})
		return
	}
	hangUp := func() { _, _ = server.Close(), client.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	// Chromium never half-closes, so the end of either direction is the end of both.
	p.running.Go(func() {
		_, _ = io.Copy(server, client)
		hangUp()
	})
	_, _ = io.Copy(client, server)
	hangUp()
}

func (p *proxy) connect(ctx context.Context, host string, port uint16, webSocket bool) (net.Conn, error) {
	to := hostPort(host, port)
	if err := ctx.Err(); err != nil {
		p.refused(refuseWrite("a WebSocket to " + to))
		return nil, err
	}
	server, err := p.filter.Connect(ctx, host, port)
	if refusal, ok := errors.AsType[*egress.Refusal](err); ok && webSocket {
		p.refused(refuseOrigin("a WebSocket to "+to, refusal, refusal.Rule))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.failures) >= maxFailures {
		clear(p.failures)
	}
	p.failures[to] = err
	return server, err
}

// handshake reads a SOCKS 5 request to connect, without authentication (RFC 1928).
func handshake(client io.ReadWriter) (host string, port uint16, err error) {
	read := func(n byte) []byte {
		data := make([]byte, n)
		if err == nil {
			_, err = io.ReadFull(client, data)
		}
		return data
	}
	unsupported := errors.New("not a SOCKS 5 request to connect")
	if read(1)[0] != 5 || !slices.Contains(read(read(1)[0]), 0) || err != nil {
		return "", 0, unsupported
	}
	_, err = client.Write([]byte{5, 0})
	switch [4]byte(read(4)) {
	case [4]byte{5, 1, 0, 1}:
		host = netip.AddrFrom4([4]byte(read(4))).String()
	case [4]byte{5, 1, 0, 3}:
		host = string(read(read(1)[0]))
	case [4]byte{5, 1, 0, 4}:
		host = netip.AddrFrom16([16]byte(read(16))).String()
	default:
		return "", 0, unsupported
	}
	port = binary.BigEndian.Uint16(read(2))
	return host, port, err
}
