package hutch

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/redirect"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// connect binds the sandbox's traffic to the session's filter.
func (s *Session) connect() error {
	n, box := &s.network, s.box
	switch {
	case !s.plan.Namespaces:
		return nil
	case !s.plan.Filtered: // which a host that cannot filter is degraded to, so no rule may apply
		n.filter.Close()
		var err error
		if n.filter, err = egress.New(egress.Config{Observe: s.observe}); err != nil {
			return err
		}
		refuser := egress.Refuse(fds.Pollable(box.TakeResolver(), "resolver"), n.filter)
		n.source, box.closeNetwork = refuser, refuser.Close
		return nil
	case s.plan.Secrets:
		bundle, env, err := n.filter.Guest(plan.Bundle)
		if err == nil {
			err = box.WriteBundle(bundle)
		}
		n.env = env
		if err != nil {
			return fmt.Errorf("give the sandbox its certificates: %w", err)
		}
	}
	n.source = box.redirect
	return box.redirect.Serve(n.filter)
}

func (s *Session) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	domain, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())})
	if to.Addr().Is4() {
		domain, address = unix.AF_INET, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	fd, err := s.box.Socket(domain, unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	socket := fds.Pollable(fd, "guest")
	defer func() { _ = socket.Close() }()
	if s.plan.Filtered {
		if err := redirect.Inbound(fd); err != nil {
			return nil, err
		}
	}
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Unix(1, 0)) })()
	raw, _ := socket.SyscallConn() // fails only for a nil file
	if raw.Write(func(fd uintptr) bool {
		err = unix.Connect(int(fd), address) // asked again, it tells how the attempt ended
		return err != unix.EINPROGRESS && err != unix.EALREADY && err != unix.EINTR
	}) != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil && err != unix.EISCONN {
		return nil, err
	}
	return net.FileConn(socket)
}
