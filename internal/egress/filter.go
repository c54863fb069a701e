// Package egress decides where a sandbox's connections may go, and carries those that are allowed.
//
// A [Filter] knows nothing of how traffic reaches it. It is handed DNS queries, and TCP connections with
// their original destination; package redirect does that for a Linux network namespace, and package
// sockets for a sandbox that has none.
//
// The filter answers DNS by itself and never forwards a query. An allowed name gets a stand-in address
// of its own, so a connection to that address tells which name was meant. Only then is the name resolved
// on the host, its addresses vetted, and one of those dialed. While the bytes flow, package inspect
// refuses TLS and HTTP that name another site, and package secret takes over connections to hosts that
// get a secret.
package egress

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
)

// DefaultMaxConns is the most connections that a sandbox has open at once, unless told otherwise.
const DefaultMaxConns = 2048

// Config describes the network of one sandbox. The zero value refuses everything.
type Config struct {
	// Sandbox identifies the sandbox to the hooks.
	Sandbox string
	// Rules are the run's own. Their Deny list must include the ceiling's.
	Rules Rules
	// Ceiling is what Ask may allow beyond Rules.Allow.
	Ceiling netrule.List
	// Ask is consulted when only the Ceiling allows a connection, which waits meanwhile. It may take as
	// long as a person does, but must return once ctx ends. Connections to one host and port share one
	// call, and a yes lasts for the life of the filter.
	Ask func(ctx context.Context, q Decision) bool
	// Observe is told of each decision, from any goroutine. It must not block.
	Observe func(Decision)
	// Shared says that several commands use the filter, each with an account: see [Filter.OpenAccount].
	Shared bool
	// Stray is then told of each denial that cannot be put on a running command, as Observe is.
	Stray func(Entry)
	// MaxConns caps open connections. Zero means [DefaultMaxConns].
	MaxConns int

	// Secrets go to their hosts only if Rules let the connection through.
	Secrets []secret.Secret
	// Lifetime is how long secrets work over TLS. Zero means [secret.DefaultLifetime].
	Lifetime time.Duration

	// Getenv reads HTTPS_PROXY, HTTP_PROXY, NO_PROXY and SSL_CERT_FILE. Nil means the process's environment.
	Getenv func(string) string
	// Resolve looks a name up. Nil means the host's resolver.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	// Dial connects to a vetted address or to the proxy. Nil means a plain [net.Dialer].
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Decision is the verdict on a connection or a name, or the question that [Config.Ask] is to settle.
type Decision struct {
	Sandbox string
	Host    string // a name or an address
	Port    uint16 // zero for a DNS query
	Allowed bool
	Reason  string // why the rules do not allow it
}

// A Filter applies one sandbox's network policy. It is safe for concurrent use.
type Filter struct {
	cfg     Config
	widest  Rules // what can ever be allowed
	current atomic.Pointer[inForce]
	proxy   proxies
	vault   *secret.Vault // nil if there are no secrets
	names   names
	log     log // unless the filter is shared
	ledger  ledger

	ctx     context.Context
	cancel  func()
	running sync.WaitGroup

	mu        sync.Mutex
	flows     map[*flow]struct{}
	questions map[target]*question
}

// New makes a filter. It starts no goroutine and, without secrets, does no I/O and no cryptography.
func New(cfg Config) (*Filter, error) {
	if cfg.MaxConns < 0 {
		return nil, fmt.Errorf("the limit on connections is %d; it cannot be negative", cfg.MaxConns)
	}
	cfg.MaxConns = cmp.Or(cfg.MaxConns, DefaultMaxConns)
	if cfg.Getenv == nil {
		cfg.Getenv = os.Getenv
	}
	if cfg.Resolve == nil {
		cfg.Resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	if cfg.Dial == nil {
		cfg.Dial = new(net.Dialer).DialContext
	}
	f := &Filter{cfg: cfg, widest: cfg.Rules, flows: map[*flow]struct{}{}, questions: map[target]*question{}}
	if cfg.Ask != nil {
		f.widest.Allow = slices.Concat(cfg.Rules.Allow, cfg.Ceiling)
	}
	f.current.Store(&inForce{cfg.Rules, f.widest})
	var err error
	if len(f.widest.Allow) > 0 { // a sandbox without a network has no use for a proxy, or for its faults
		if f.proxy, err = newProxies(cfg); err != nil {
			return nil, err
		}
	}
	if len(cfg.Secrets) > 0 {
		if f.vault, err = secret.New(cfg.Secrets, cfg.Lifetime, cfg.Getenv("SSL_CERT_FILE")); err != nil {
			return nil, err
		}
	}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	return f, nil
}

// Guest returns a bundle of certificates, which the sandbox must show at bundlePath, and NAME=VALUE pairs
// for the guest's environment: the placeholders of its secrets, and the variables that make common
// programs trust the bundle. Without secrets both are nil.
func (f *Filter) Guest(bundlePath string) (bundle []byte, env []string, err error) {
	if f.vault == nil {
		return nil, nil, nil
	}
	return f.vault.Guest(bundlePath)
}

// Handle takes over a connection that the guest made to the given destination, and returns at once.
// A refused connection is reset.
func (f *Filter) Handle(guest net.Conn, to netip.AddrPort) {
	var from origin
	if peer, ok := guest.RemoteAddr().(*net.TCPAddr); ok {
		from = f.originOf(Socket{Protocol: "tcp", Port: uint16(peer.Port), RemotePort: to.Port()})
	}
	f.handle(from, guest, to)
}

func (f *Filter) handle(from origin, guest net.Conn, to netip.AddrPort) {
	c := &flow{f: f, guest: guest, dst: normalize(to), origin: from, uploaded: make(chan struct{})}
	c.target = f.targetOf(c.dst)
	rules := f.rules()
	c.grounds.began = rules
	if c.dst != Resolver() && rules.widest.check(c.target) != nil { // at once, as a command that sends and quits is about to be reported
		f.refuse(c.origin, c.target, rules.check(c.target))
		reset(guest)
		return
	}
	f.mu.Lock()
	closed, full := f.ctx.Err() != nil, len(f.flows) >= f.cfg.MaxConns
	if !closed && !full {
		ctx, abort := context.WithCancel(f.ctx)
		c.abort, f.flows[c] = abort, struct{}{}
		f.running.Go(func() {
			c.serve(ctx)
			f.mu.Lock()
			delete(f.flows, c)
			f.mu.Unlock()
		})
	}
	f.mu.Unlock()
	if full {
		f.refuse(c.origin, c.target, &Refusal{Reason: fmt.Sprintf("the limit of %d open connections is reached", f.cfg.MaxConns)})
	}
	if closed || full {
		reset(guest)
	}
}

// Drain waits until what the guest has sent is passed on, or ctx ends. Called between the guest's exit and
// [Filter.Close], it keeps the last words of a program that sends and quits.
func (f *Filter) Drain(ctx context.Context) {
	f.mu.Lock()
	flows := slices.Collect(maps.Keys(f.flows))
	f.mu.Unlock()
	for _, c := range flows {
		select {
		case <-c.uploaded:
		case <-ctx.Done():
			return
		}
	}
}

// Close ends every connection and question, and waits for them. The report stays readable.
func (f *Filter) Close() {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.running.Wait()
}

func (f *Filter) targetOf(to netip.AddrPort) target {
	if name, ok := f.names.lookup(to.Addr()); ok {
		return target{Name: name, Port: to.Port()}
	}
	return target{Addr: to.Addr(), Port: to.Port()}
}

func normalize(to netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(to.Addr().WithZone("").Unmap(), to.Port())
}
