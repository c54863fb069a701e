package egress

import (
	"context"
	"net"
	"net/netip"
)

// Check decides on a host, a name or an address as a client spelled it, and resolves nothing.
func (r Rules) Check(host string, port uint16) *Refusal {
	t, err := parseTarget(host, port)
	if err != nil {
		return &Refusal{Reason: "it is not a valid host name"}
	}
	return r.check(t)
}

// Connect decides on a host, vets its addresses and dials one, for a caller that carries the bytes by
// itself: they are not inspected, and get no secret. If the rules refuse, the error is a [*Refusal].
func (f *Filter) Connect(ctx context.Context, host string, port uint16) (net.Conn, error) {
	t, err := parseTarget(host, port)
	if err != nil {
		return nil, f.rules().Check(host, port)
	}
	return f.connect(ctx, origin{}, t, func([]netip.Addr) {})
}
