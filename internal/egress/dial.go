package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
)

const (
	dialTimeout = 30 * time.Second
	// headStart is how long one address is tried alone before the next joins in.
	headStart = 250 * time.Millisecond
	// maxAddrs is the most addresses of one name that are tried.
	maxAddrs = 16
)

// connect decides on t and dials it, and reports whatever goes wrong. vetted is told of the addresses before any is dialed.
func (f *Filter) connect(ctx context.Context, from origin, t target, vetted func([]netip.Addr)) (net.Conn, error) {
	conn, err := f.dial(ctx, t, vetted)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		f.refuse(from, t, refusal)
	} else if err != nil && ctx.Err() == nil {
		f.fail(from, t, err)
	}
	return conn, err
}

func (f *Filter) dial(ctx context.Context, t target, vetted func([]netip.Addr)) (net.Conn, error) {
	if refusal := f.permit(ctx, t); refusal != nil {
		return nil, refusal
	}
	via := f.proxy.to(t)
	addrs, err := f.addresses(ctx, t, via)
	if err != nil {
		return nil, err
	}
	vetted(addrs)
	f.observe(t, nil)
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if via != nil {
		return via.dial(ctx, t)
	}
	return f.race(ctx, addrs, t.Port)
}

// addresses returns the vetted addresses of an allowed target.
func (f *Filter) addresses(ctx context.Context, t target, via *proxy) ([]netip.Addr, error) {
	if t.Name == "" {
		return f.withOtherLoopback(t), nil
	}
	found, err := f.resolve(ctx, t.Name, via)
	if err != nil {
		return nil, err
	}
	var vetted, askable []netip.Addr
	var refusal *Refusal
	for _, addr := range found {
		to := normalize(netip.AddrPortFrom(addr, t.Port))
		r := f.rules().CheckResolved(to)
		switch {
		case r == nil || f.granted(target{Addr: to.Addr(), Port: t.Port}):
			vetted = append(vetted, to.Addr())
			continue
		case f.rules().widest.CheckResolved(to) == nil:
			askable = append(askable, to.Addr())
		}
		if refusal == nil || refusal.Rule == "" && r.Rule != "" {
			refusal = &Refusal{Reason: fmt.Sprintf("it resolves to %s: %s", to.Addr(), r.Reason), Rule: r.Rule}
		}
	}
	// A proxy picks the address by itself, so there each one must pass.
	proxied := via != nil
	switch {
	case refusal == nil || len(vetted) > 0 && !proxied:
		return vetted, nil
	case len(askable) == 0 || proxied && len(vetted)+len(askable) < len(found):
		return nil, refusal
	case !proxied:
		askable = askable[:1]
	}
	for _, addr := range askable {
		if f.permit(ctx, target{Addr: addr, Port: t.Port}) != nil {
			return nil, refusal
		}
	}
	return askable, nil
}

// withOtherLoopback adds localhost's other address, if that is allowed too. The guest's connect succeeds on either,
// so it cannot fall back by itself when the host's server listens on only one.
func (f *Filter) withOtherLoopback(t target) []netip.Addr {
	pair := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	if t.Addr == pair[1] {
		slices.Reverse(pair)
	}
	twin := target{Addr: pair[1], Port: t.Port}
	if t.Addr == pair[0] && f.rules().check(twin) == nil && f.wantsSecrets(t) == f.wantsSecrets(twin) {
		return pair
	}
	return []netip.Addr{t.Addr}
}

func (f *Filter) resolve(ctx context.Context, name string, via *proxy) ([]netip.Addr, error) {
	// A name that the guest made up under a wildcard must not be tried in the host's search domains.
	if !slices.ContainsFunc(f.widest.Allow, func(r netrule.Rule) bool { return r.Kind() == netrule.Name && r.MatchName(name) }) {
		name += "."
	}
	if via != nil {
		return via.preview(ctx, name), nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	found, err := f.cfg.Resolve(ctx, name)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("lookup %s: no address", strings.TrimSuffix(name, "."))
	}
	return found, err
}

// race dials the addresses in turn, each with a head start, and returns the first connection made.
func (f *Filter) race(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	if len(addrs) == 1 {
		return f.cfg.Dial(ctx, "tcp", netip.AddrPortFrom(addrs[0], port).String())
	}
	// The other family comes second, in case the first is unroutable.
	if i := slices.IndexFunc(addrs, func(a netip.Addr) bool { return a.Is4() != addrs[0].Is4() }); i > 1 {
		addrs[1], addrs[i] = addrs[i], addrs[1]
	}
	addrs = addrs[:min(len(addrs), maxAddrs)]
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		conn net.Conn
		err  error
	}
	var (
		outcomes = make(chan outcome)
		winner   net.Conn
		errs     []error
	)
	for pending := 0; pending > 0 || len(addrs) > 0; {
		var next <-chan time.Time
		if len(addrs) > 0 {
			address := netip.AddrPortFrom(addrs[0], port).String()
			addrs, pending, next = addrs[1:], pending+1, time.After(headStart)
			go func() {
				conn, err := f.cfg.Dial(ctx, "tcp", address)
				outcomes <- outcome{conn, err}
			}()
		}
		select {
		case <-next:
		case o := <-outcomes:
			pending--
			switch {
			case o.err != nil:
				errs = append(errs, o.err)
			case winner == nil:
				winner, addrs = o.conn, nil
				cancel()
			default:
				_ = o.conn.Close()
			}
		}
	}
	if winner == nil {
		return nil, errs[0]
	}
	return winner, nil
}
