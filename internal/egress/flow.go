package egress

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress/inspect"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
)

// lingerTimeout is how long the rest of what a dead peer sent may take to reach the other.
const lingerTimeout = 5 * time.Second

// flow is one connection of the guest.
type flow struct {
	f             *Filter
	guest, server net.Conn
	dst           netip.AddrPort
	target        target
	origin        origin
	uploaded      chan struct{} // closed once the guest's stream is passed on or given up
	abort         func()
	grounds       grounds
}

func (c *flow) serve(ctx context.Context) {
	uploaded := sync.OnceFunc(func() { close(c.uploaded) })
	defer uploaded()
	defer func() { _ = c.guest.Close() }()
	defer c.abort()
	defer context.AfterFunc(ctx, func() { reset(c.guest) })()
	if c.dst == Resolver() {
		c.f.serveDNS(c.origin, c.guest)
		return
	}
	var err error
	if c.server, err = c.connect(ctx); err != nil {
		reset(c.guest)
		return
	}
	defer func() { _ = c.server.Close() }()
	defer context.AfterFunc(ctx, func() {
		select {
		case <-c.uploaded: // a reset would discard what is still on its way
			_ = c.server.Close()
		default:
			reset(c.server)
		}
	})()

	// The server is heard from the start, as it may speak first.
	down, up := newPump(c.guest, c.server), newPump(c.server, c.guest)
	var download sync.WaitGroup
	var takingOver sync.Mutex // held while the download is being stopped on purpose
	download.Go(func() {
		err := down.all()
		if takingOver.TryLock() {
			c.finish(c.guest, err)
			takingOver.Unlock()
		}
	})
	guard := c.guard(up)
	if guard == nil {
		err = up.all()
	} else {
		var opening inspect.Opening
		if opening, err = guard.Open(); err == nil && c.intercepts(opening) {
			takingOver.Lock()
			_ = c.server.SetReadDeadline(time.Unix(1, 0))
			download.Wait()
			if down.moved == 0 {
				c.intercept(ctx, guard, opening)
			}
			return
		} else if err == nil {
			err = guard.Run()
		}
		up.release()
	}
	if errors.Is(err, inspect.ErrMalformed) {
		c.f.refuse(c.origin, c.target, &Refusal{Reason: err.Error()})
	}
	c.finish(c.server, err)
	uploaded()
	download.Wait()
}

func (c *flow) connect(ctx context.Context) (net.Conn, error) {
	return c.f.connect(ctx, c.origin, c.target, func(addrs []netip.Addr) {
		c.review(func(g *grounds) { g.addrs = remember(g.addrs, addrs...) })
	})
}

// finish ends the direction that leads to dst, in the way that its source ended.
func (c *flow) finish(dst net.Conn, err error) {
	switch _, gone := errors.AsType[writeError](err); {
	case err == nil || errors.Is(err, io.EOF):
		if secret.CloseWrite(dst) == errors.ErrUnsupported {
			_ = dst.Close()
		}
	case gone:
		deadline := time.Now().Add(lingerTimeout)
		_, _ = c.guest.SetDeadline(deadline), c.server.SetDeadline(deadline)
	default:
		reset(c.guest)
		reset(c.server)
		c.abort()
	}
}

// guard returns the inspector of the guest's stream, or nil if nothing in it could matter.
func (c *flow) guard(up *pump) *inspect.Guard {
	f, t := c.f, c.target
	if !f.rules().heedsSites(t) && !f.wantsSecrets(t) {
		c.review(func(g *grounds) { g.unheeded = true })
		return nil
	}
	g := &inspect.Guard{Client: c.guest, Server: up, Copy: up.copy, Check: c.checkSite}
	if f.wantsSecrets(t) {
		g.Header = func(value string) {
			if name := f.vault.Withheld(t, value); name != "" {
				e := Entry{Target: t.String(), Reason: "the secret " + name + " is not sent over plain HTTP"}
				if t.Port != 443 {
					e.Hint = flag("--secret", name+"@"+t.String())
				}
				f.enter(c.origin, denial, e)
			}
		}
	}
	return g
}

// checkSite judges a site that the guest names inside the connection.
func (c *flow) checkSite(host string) error {
	named, err := parseTarget(host, c.target.Port)
	if err != nil {
		refusal := &Refusal{Reason: "the TLS server name or HTTP Host is not a valid name"}
		c.f.refuse(c.origin, c.target, refusal)
		return refusal
	}
	if named == c.target || named.Addr == c.dst.Addr() || c.f.granted(named) {
		return nil
	}
	refusal := c.f.rules().checkSite(c.target, named)
	if refusal == nil {
		c.review(func(g *grounds) { g.sites = remember(g.sites, named) })
		return nil
	}
	refusal.Reason = "it was named in TLS or HTTP on a connection to " + c.target.String() + ", and " + refusal.Reason
	c.f.refuse(c.origin, named, refusal)
	return refusal
}

func (f *Filter) wantsSecrets(t target) bool {
	return f.vault != nil && f.vault.Wants(t, inspect.TLS)
}

func (c *flow) intercepts(o inspect.Opening) bool {
	return c.f.vault != nil && secret.Speaks(o) && c.f.vault.Wants(c.target, o.Protocol) &&
		(o.ServerName == "" || c.target.Is(o.ServerName))
}

// intercept hands the connection to the vault, with the one to the server if that is still unused.
func (c *flow) intercept(ctx context.Context, guard *inspect.Guard, opening inspect.Opening) {
	held, forwarded := guard.Held()
	spare := make(chan net.Conn, 1)
	if !forwarded && c.server.SetReadDeadline(time.Time{}) == nil {
		spare <- c.server
	} else {
		_ = c.server.Close()
	}
	c.f.vault.Serve(ctx, secret.Link{
		Site: c.target, Opening: opening, Guest: &replay{c.guest, io.MultiReader(bytes.NewReader(held), c.guest)},
		Dial: func(ctx context.Context) (net.Conn, error) {
			select {
			case conn := <-spare:
				return conn, nil
			default:
				return c.connect(ctx)
			}
		},
		Misdirected: func(host string) {
			if c.checkSite(host) == nil {
				c.f.refuse(c.origin, c.target, &Refusal{Reason: "a request names another site on a connection that carries secrets"})
			}
		},
		Denied: func(d secret.Denial) {
			c.f.enter(c.origin, denial, Entry{Target: c.target.String(), Reason: d.Reason, Hint: flag("--secret", d.Allow)})
		},
		Failed: func(err error) { c.f.fail(c.origin, c.target, err) },
	})
}

// replay is a connection whose first bytes were already read.
type replay struct {
	net.Conn
	stream io.Reader // those bytes, and then Conn
}

func (r *replay) Read(p []byte) (int, error) { return r.stream.Read(p) }
func (r *replay) CloseWrite() error          { return secret.CloseWrite(r.Conn) }

// reset closes a connection so that its peer sees an error rather than an end.
func reset(conn net.Conn) {
	if tcp, ok := conn.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
