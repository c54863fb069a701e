package hutch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Dial connects to a TCP port on the session's own loopback, such as "localhost:3000". It fits
// http.Transport.DialContext. Whatever answers is the guest, and no more to be trusted.
func (s *Session) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	targets, err := loopbackTargets(network, address)
	loopback := s.network.traffic
	switch {
	case s.life.Err() != nil:
		err = canceled(s.life)
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case loopback == nil:
		err = fmt.Errorf("%w: this sandbox has no loopback; see `hutch doctor`", errors.ErrUnsupported)
	case err == nil:
		for i, target := range targets {
			conn, failed := loopback.Dial(ctx, target)
			if failed == nil {
				return conn, nil
			}
			if i == 0 {
				err = failed
			}
		}
	}
	return nil, fmt.Errorf("dial %s in the sandbox: %w", address, err)
}

func loopbackTargets(network, address string) (targets []netip.AddrPort, err error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, errors.New("the port is not a number up to 65535")
	}
	addrs := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	if host != "" && !strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		addr, _ := netip.ParseAddr(host)
		addrs = []netip.Addr{addr.Unmap()}
	}
	for _, addr := range addrs {
		if addr.IsLoopback() && (network == "tcp" || network == "tcp4" && addr.Is4() || network == "tcp6" && addr.Is6()) {
			targets = append(targets, netip.AddrPortFrom(addr, uint16(port)))
		}
	}
	if len(targets) == 0 {
		return nil, errors.New("only TCP to localhost or a loopback address is possible")
	}
	return targets, nil
}
