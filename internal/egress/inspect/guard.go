// Package inspect finds the sites that a client names on a connection: the server name of a TLS hello,
// and the host of every request in plain HTTP/1 or HTTP/2. It forwards a message only once its site has
// been approved, and lets every other protocol through untouched and undelayed.
//
// It reads the client's side only, and sees nothing that is encrypted.
package inspect

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// MaxHead is the most bytes in a TLS hello with its framing, or in the headers of one request.
const MaxHead = 128 << 10

// ErrMalformed marks TLS or HTTP that a server might read differently from the guard.
var ErrMalformed = errors.New("cannot tell which site is meant")

func malformed(what string) error { return fmt.Errorf("%w: %s", ErrMalformed, what) }

// A Guard stands between one client and its server.
type Guard struct {
	Client io.Reader
	Server io.Writer
	// Check approves a site: a name or address as the client spelled it, with no port. Its error ends the guard.
	Check func(host string) error
	// Copy moves n bytes from Client to Server, or all that is left if n is negative. It returns
	// io.EOF if the client ends first.
	Copy func(n int64) error
	// Header, if set, sees the value of each HTTP header, and the target of each HTTP/1 request.
	Header func(value string)

	buf  []byte // read from the client, and not yet done with
	sent int    // how much of buf the server already has
}

// Opening is how a client began.
type Opening struct {
	Protocol   Protocol
	ServerName string   // of a TLS hello
	ALPN       []string // of a TLS hello
}

// Open waits until the client's protocol is known. After it, the caller either calls [Guard.Run], or
// takes the connection over with [Guard.Held].
func (g *Guard) Open() (Opening, error) {
	p, err := g.sniff(true)
	if err != nil || p != TLS {
		return Opening{Protocol: p}, err
	}
	return g.readHello()
}

// Held returns all that [Guard.Open] read, and whether the server was sent any of it.
func (g *Guard) Held() (data []byte, forwarded bool) { return g.buf, g.sent > 0 }

// Run forwards the client's stream until it ends, which is no error, or until a site is refused.
func (g *Guard) Run() error {
	if err := g.run(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (g *Guard) run() error {
	// After an upgrade, the next bytes are judged like the first: a server that declined it would
	// take another request, and one that is sent something else gives up on the connection.
	for anyProtocol := true; ; {
		p, err := g.sniff(anyProtocol)
		switch {
		case err != nil:
			return err
		case p == HTTP1:
			if anyProtocol, err = g.request(); err != nil {
				return err
			}
			continue
		case !anyProtocol:
			return malformed("an HTTP request is followed by something else")
		case p == HTTP2:
			return g.frames()
		case p == TLS:
			hello, err := g.readHello()
			if err != nil {
				return err
			}
			if hello.ServerName != "" {
				if err := g.Check(hello.ServerName); err != nil {
					return err
				}
			}
		}
		if err := g.emit(len(g.buf)); err != nil {
			return err
		}
		g.buf = nil
		return g.Copy(-1)
	}
}

// sniff reads until the next message can be classified. If it may be of any protocol, what is in doubt
// is forwarded meanwhile, as the client may be waiting for an answer to it. No server can act on such
// a part as TLS or HTTP.
func (g *Guard) sniff(anyProtocol bool) (Protocol, error) {
	for {
		p, err := classify(g.buf)
		if p != undecided || err != nil {
			return p, err
		}
		if anyProtocol && g.sent < len(g.buf) {
			if _, err := g.Server.Write(g.buf[g.sent:]); err != nil {
				return p, err
			}
			g.sent = len(g.buf)
		}
		if err := g.need(len(g.buf) + 1); err != nil {
			return p, err
		}
	}
}

// need reads until n bytes are held.
func (g *Guard) need(n int) error {
	if n > MaxHead {
		return malformed(fmt.Sprintf("a TLS hello or HTTP head is longer than %d bytes", MaxHead))
	}
	for len(g.buf) < n {
		if cap(g.buf)-len(g.buf) < 1024 {
			g.buf = slices.Grow(g.buf, 4096)
		}
		got, err := g.Client.Read(g.buf[len(g.buf):cap(g.buf)])
		g.buf = g.buf[:len(g.buf)+got]
		if err != nil && got == 0 {
			return err
		}
	}
	return nil
}

// emit forwards the first n held bytes, and forgets them.
func (g *Guard) emit(n int) (err error) {
	if n > g.sent {
		_, err = g.Server.Write(g.buf[g.sent:n])
	}
	g.buf, g.sent = g.buf[n:], 0
	return err
}

// pass forwards the next n bytes unseen.
func (g *Guard) pass(n int64) error {
	held := min(n, int64(len(g.buf)))
	if err := g.emit(int(held)); err != nil || held == n {
		return err
	}
	return g.Copy(n - held)
}

func (g *Guard) checkAuthority(authority string) error {
	if authority == "" {
		return nil
	}
	return g.Check(Host(authority))
}

// Host strips the port and the brackets from an HTTP authority. It leaves anything odd in place, so
// that the result matches no site.
func Host(authority string) string {
	if i := strings.LastIndexByte(authority, ':'); i >= 0 && strings.Trim(authority[i+1:], "0123456789") == "" {
		authority = authority[:i]
	}
	if strings.HasPrefix(authority, "[") && strings.HasSuffix(authority, "]") && strings.Contains(authority, ":") {
		return authority[1 : len(authority)-1]
	}
	return authority
}
