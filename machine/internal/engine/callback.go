package engine

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/hutch-sandbox/hutch/machine"
)

// Callback is where a machine's agent posts to.
type Callback struct {
	Host  string // a name or an address
	Port  uint16
	Addrs []netip.Addr
}

// ResolveCallback looks up a spec's callback. If there is none, Addrs is empty.
func ResolveCallback(ctx context.Context, base string) (Callback, error) {
	if base == "" {
		return Callback{}, nil
	}
	var port uint64
	u, err := url.Parse(base)
	if err == nil {
		port, err = strconv.ParseUint(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]), 10, 16)
	}
	if err != nil || port == 0 || u.Hostname() == "" {
		return Callback{}, Errorf(machine.Invalid, "the callback %.200q is not a URL like http://10.0.0.1:7879", base)
	}
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	if err != nil {
		return Callback{}, fmt.Errorf("resolve the callback: %w", err)
	}
	for i := range addrs {
		addrs[i] = addrs[i].Unmap()
	}
	return Callback{u.Hostname(), uint16(port), addrs}, nil
}
