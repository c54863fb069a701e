//go:build linux

package sockets

import (
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress/tunnel"
)

// Tunnel gives the guest's end of a way to the filter, for a command that has no broker. It lasts until that is closed.
func (n *Network) Tunnel(command int) (int, error) {
	return tunnel.Serve(func(host string, port uint16) (func(net.Conn), error) {
		n.mu.Lock()
		filter := n.filter
		n.mu.Unlock()
		addr, err := netip.ParseAddr(host)
		if err != nil && filter != nil {
			addr = filter.From(command).Lookup(host)
		}
		if !addr.IsValid() {
			return nil, tunnel.ErrNoSuchHost
		}
		to := reachable(netip.AddrPortFrom(addr.WithZone("").Unmap(), port))
		handle, err := n.judge(command, to)
		if handle == nil && err == nil { // nothing listens in such a sandbox
			err = unix.ECONNREFUSED
		}
		return handle, err
	})
}
