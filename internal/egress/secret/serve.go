package secret

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress/inspect"
)

const (
	handshakeTimeout = 30 * time.Second
	// maxUpstreams is the most connections to the server on behalf of one connection of the guest.
	maxUpstreams = 2
	maxStreams   = 100
)

// Link is one connection of the guest, to a site that [Vault.Wants].
type Link struct {
	Site    Site
	Opening inspect.Opening
	// Guest yields the guest's stream from its first byte.
	Guest net.Conn
	// Dial connects to the site, under the network policy.
	Dial func(context.Context) (net.Conn, error)
	// Misdirected is told of a request that names another site, and was refused.
	Misdirected func(host string)
	// Denied is told of a placeholder that was not replaced.
	Denied func(Denial)
	// Failed is told why a request got no response.
	Failed func(error)
}

// Speaks reports whether a connection that opens in this way may carry HTTP.
func Speaks(o inspect.Opening) bool {
	return o.Protocol != inspect.Opaque && (len(o.ALPN) == 0 || len(httpOnly(o.ALPN)) > 0)
}

func httpOnly(alpn []string) []string {
	return slices.DeleteFunc([]string{"h2", "http/1.1", "http/1.0"}, func(p string) bool { return !slices.Contains(alpn, p) })
}

// session relays the requests of one Link.
type session struct {
	Link
	vault     *Vault
	ctx       context.Context
	cancel    func()
	encrypted bool
	entries   []entry // that the site may get
	swapper   *strings.Replacer
	transport *http.Transport
	alpn      []string

	mu      sync.Mutex
	spare   net.Conn // dialed ahead, for the first request
	open    []net.Conn
	ended   bool
	running sync.WaitGroup // handlers and dials
}

// Serve relays the guest's requests until it hangs up or ctx ends, and then closes every connection.
func (v *Vault) Serve(ctx context.Context, link Link) {
	ctx, cancel := context.WithCancel(ctx)
	s := &session{Link: link, vault: v, ctx: ctx, cancel: cancel, encrypted: link.Opening.Protocol == inspect.TLS}
	s.entries, s.swapper = v.entriesFor(s.Site, link.Opening.Protocol)
	if s.Site.Addr.IsLoopback() && link.Opening.ServerName != "" {
		s.Site.Name = "localhost"
	}
	context.AfterFunc(ctx, func() { _ = link.Guest.Close() })
	defer s.end()

	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(link.Opening.Protocol == inspect.HTTP2)
	protocols.SetHTTP1(link.Opening.Protocol != inspect.HTTP2)
	protocols.SetHTTP2(s.encrypted)
	dial := func(context.Context, string, string) (net.Conn, error) { return s.dial() }
	s.transport = &http.Transport{
		DialContext: dial, DialTLSContext: dial, Protocols: &protocols, DisableCompression: true,
		MaxConnsPerHost: maxUpstreams, MaxResponseHeaderBytes: 1 << 20, ExpectContinueTimeout: time.Second,
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 1 << 20},
	}
	defer s.transport.CloseIdleConnections()
	guest := link.Guest
	if s.encrypted {
		var err error
		if guest, err = s.terminate(); err != nil {
			s.Failed(err)
			return
		}
	}
	listener := &oneConn{conn: guest, done: ctx.Done()}
	server := &http.Server{
		Handler: s, Protocols: &protocols, MaxHeaderBytes: inspect.MaxHead, DisableGeneralOptionsHandler: true,
		HTTP2:       &http.HTTP2Config{MaxConcurrentStreams: maxStreams},
		ErrorLog:    log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				cancel()
			}
		},
	}
	_ = server.Serve(listener) // ends only when the listener does
}

// terminate greets the server first, so that the guest can be offered the version of HTTP that the
// server chose. If that fails the guest is still greeted: its request then gets a 502 with the cause.
func (s *session) terminate() (net.Conn, error) {
	cert, err := s.vault.ca.leaf(s.Site)
	if err != nil {
		return nil, err
	}
	s.alpn = httpOnly(s.Opening.ALPN)
	if conn, err := s.dial(); err == nil {
		s.spare, s.alpn = conn, nil
		if chosen := conn.(*tls.Conn).ConnectionState().NegotiatedProtocol; chosen != "" {
			s.alpn = []string{chosen}
		}
	}
	// net/http hangs up on an ALPN name that it does not know, and no name means HTTP/1 as well.
	offer := slices.DeleteFunc(slices.Clone(s.alpn), func(p string) bool { return p == "http/1.0" })
	guest := tls.Server(s.Guest, &tls.Config{
		Certificates: []tls.Certificate{*cert}, NextProtos: offer, SessionTicketsDisabled: true,
	})
	ctx, cancel := context.WithTimeout(s.ctx, handshakeTimeout)
	defer cancel()
	if err := guest.HandshakeContext(ctx); err != nil {
		return nil, errors.New("the program did not accept the sandbox's certificate, which secrets need " +
			"(it should trust the file that SSL_CERT_FILE names): " + err.Error())
	}
	return guest, nil
}

// enter registers work that end must wait for, unless the session is over.
func (s *session) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.running.Add(1)
	}
	return !s.ended
}

func (s *session) end() {
	s.cancel()
	_ = s.Guest.Close()
	s.mu.Lock()
	s.ended = true
	open := s.open
	s.open = nil
	s.mu.Unlock()
	for _, conn := range open {
		_ = conn.Close()
	}
	s.running.Wait()
}

func (s *session) dial() (net.Conn, error) {
	if !s.enter() {
		return nil, net.ErrClosed
	}
	defer s.running.Done()
	s.mu.Lock()
	spare := s.spare
	s.spare = nil
	s.mu.Unlock()
	if spare != nil {
		return spare, nil
	}
	raw, err := s.Dial(s.ctx)
	if err != nil {
		return nil, err
	}
	conn := &upstream{raw, s}
	s.mu.Lock()
	ended := s.ended
	s.open = append(s.open, conn)
	s.mu.Unlock()
	if ended {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	if !s.encrypted {
		return conn, nil
	}
	roots, err := s.vault.roots()
	if err == nil {
		ctx, cancel := context.WithTimeout(s.ctx, handshakeTimeout)
		defer cancel()
		client := tls.Client(conn, &tls.Config{ServerName: s.Site.Host(), RootCAs: roots, NextProtos: s.alpn})
		if err = client.HandshakeContext(ctx); err == nil {
			return client, nil
		}
	}
	_ = conn.Close()
	return nil, err
}

// upstream is a connection that its session forgets once it is closed.
type upstream struct {
	net.Conn
	s *session
}

func (u *upstream) Close() error {
	u.s.mu.Lock()
	u.s.open = slices.DeleteFunc(u.s.open, func(c net.Conn) bool { return c == u })
	u.s.mu.Unlock()
	return u.Conn.Close()
}

func (u *upstream) CloseWrite() error { return CloseWrite(u.Conn) }

// CloseWrite ends what is sent on a connection, if that can be half closed.
func CloseWrite(conn any) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// oneConn is a listener that yields one connection, and then waits for done.
type oneConn struct {
	conn  net.Conn
	taken bool
	done  <-chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if !l.taken {
		l.taken = true
		return l.conn, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
