package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/windows"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/handover"
)

// newDial connects through a filter of the guest's own, since Windows would let it connect anywhere.
func newDial() dialFunc {
	open := sync.OnceValues(newFilter)
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		filter, noFilter := open()
		host, portText, noPort := net.SplitHostPort(address)
		port, badPort := strconv.ParseUint(portText, 10, 16)
		if err := cmp.Or(noFilter, noPort, badPort); err != nil {
			return nil, err
		}
		conn, err := filter.Connect(ctx, host, uint16(port))
		if refusal, ok := errors.AsType[*egress.Refusal](err); ok {
			return nil, fmt.Errorf("%w: %s", os.ErrPermission, refusal.Reason)
		}
		return conn, err
	}
}

func newFilter() (*egress.Filter, error) {
	handed, err := handover.Receive()
	allow, badAllow := netrule.ParseList(handed.Allow)
	deny, badDeny := netrule.ParseList(handed.Deny)
	if err := cmp.Or(err, badAllow, badDeny); err != nil {
		return nil, err
	}
	return egress.New(egress.Config{Rules: egress.Rules{Allow: allow, Deny: deny}, Getenv: func(string) string { return "" }, Resolve: resolve})
}

// resolve answers for localhost by itself, as a sandbox's name server does. The filter asks with a final dot, and
// not every resolver knows that spelling.
func resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if strings.TrimSuffix(name, ".") == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// systemCodes has what [codeOf] lacks on this system.
var systemCodes = map[error]string{
	os.ErrPermission:         "EACCES",
	windows.WSAEACCES:        "EACCES",
	windows.WSAEADDRNOTAVAIL: "EADDRNOTAVAIL",
	windows.WSAECONNABORTED:  "ECONNRESET",
	windows.WSAECONNREFUSED:  "ECONNREFUSED",
	windows.WSAECONNRESET:    "ECONNRESET",
	windows.WSAEHOSTUNREACH:  "EHOSTUNREACH",
	windows.WSAENETUNREACH:   "ENETUNREACH",
	windows.WSAETIMEDOUT:     "ETIMEDOUT",
}
