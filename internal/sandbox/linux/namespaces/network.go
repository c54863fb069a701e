//go:build linux

package namespaces

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/redirect"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/supervisor"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const stepFilter = "open the sockets of the allow-list"

type socketKind struct{ domain, kind, proto int }

// filterSockets are those of the allow-list's sockets that init can no longer make once it is confined.
var filterSockets = [...]socketKind{
	{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE},
	{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER},
	{unix.AF_INET, unix.SOCK_DGRAM, 0},
}

// openSockets has init make the sockets through which the host will serve the sandbox's network. Init
// keeps no copy.
func (s *setup) openSockets() {
	shape := &s.box.Shape
	socket := func(k socketKind) child.Arg {
		return s.Call(unix.SYS_SOCKET, k.domain, k.kind|unix.SOCK_CLOEXEC, k.proto)
	}
	if !shape.Filtered {
		s.Step("open", "the name server")
		fd := socket(socketKind{unix.AF_INET, unix.SOCK_DGRAM, 0})
		address := []byte{unix.AF_INET, 0, 0, 53, 127, 0, 0, 53, 0, 0, 0, 0, 0, 0, 0, 0} // deadResolver
		s.Call(unix.SYS_BIND, fd, s.Bytes(address), len(address))
		s.hold(heldResolver, fd)
		return
	}
	s.Step(stepFilter, "")
	for i, kind := range filterSockets {
		s.hold(heldSockets+i, socket(kind))
	}
	if shape.Session {
		for i, domain := range []int{unix.AF_INET, unix.AF_INET6} {
			raw := socket(socketKind{domain, unix.SOCK_RAW, unix.IPPROTO_RAW})
			s.Tolerate(unix.EAFNOSUPPORT, unix.EPROTONOSUPPORT, unix.EPERM, unix.EACCES) // the host then gets descriptor 0, a placeholder
			s.hold(heldRaw4+i, raw)
		}
	}
	if s.box.secrets { // through a writable copy of the root's mount, which the guest never sees
		s.Step("make", bundle)
		own := s.Call(unix.SYS_OPEN_TREE, unix.AT_FDCWD, inRoot(plan.OwnDir), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
		s.hold(heldBundle, s.Call(unix.SYS_OPENAT, own, path.Base(bundle), unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o644))
	}
}

// coverNames mounts the files of [covers] over the host's or a draft's, which may be symbolic links.
func (s *setup) coverNames() {
	for _, file := range s.files {
		if name, ok := strings.CutPrefix(file.Name, covers); ok {
			s.Step("cover", name)
			at := s.openExactly(inRoot(name), unix.O_NOFOLLOW)
			s.Optional(func() {
				tree := s.Call(unix.SYS_OPEN_TREE, unix.AT_FDCWD, inRoot(file.Name), cloneTree)
				s.restrict(tree, "", readOnly)
				s.attach(tree, at)
			}, unix.ENOENT)
		}
	}
}

// prepareFilter does the part of an allow-list's set-up that is the same for every policy.
func (s *Sandbox) prepareFilter(ctx context.Context) (err error) {
	if !s.Shape.Filtered {
		return nil
	}
	s.redirect, err = redirect.Prepare(func(domain, kind, proto int) (int, error) {
		if i := slices.Index(filterSockets[:], socketKind{domain, kind, proto}); i >= 0 && s.held[heldSockets+i] >= 0 {
			return s.take(heldSockets + i), nil
		}
		return s.socket(ctx, domain, kind) // the listener, whose family depends on the kernel
	})
	if err != nil {
		return s.backend.lacksFilter(err)
	}
	s.traffic = s.redirect
	return nil
}

// socket makes one in the sandbox's network namespace.
func (s *Sandbox) socket(ctx context.Context, domain, kind int) (int, error) {
	p := new(child.Program)
	p.Step("make a socket in", "the sandbox")
	p.Give(p.Call(unix.SYS_SOCKET, domain, kind|unix.SOCK_CLOEXEC, 0))
	reply, err := s.Ask(ctx, p)
	if err != nil {
		return -1, err
	}
	return reply.Files[0], nil
}

// Connect implements [sandbox.Network]. Without an allow-list, the filter sees only the names that are asked for.
func (s *Sandbox) Connect(filter *egress.Filter) (env []string, err error) {
	if filter.Shared() {
		s.tracer = &tracer{sandbox: s, proc: supervisor.ProcAt(s.held[heldProc])}
		filter.TraceWith(s.tracer.trace)
	}
	if !s.Shape.Filtered {
		s.traffic = egress.Refuse(fds.Pollable(s.take(heldResolver), "resolver"), filter)
		return nil, nil
	}
	if s.secrets {
		if env, err = s.writeBundle(filter); err != nil {
			return nil, fmt.Errorf("give the sandbox its certificates: %w", err)
		}
	}
	if filter.Shared() {
		s.redirect.RefuseLate(s.take(heldRaw4), s.take(heldRaw6))
	}
	return env, s.redirect.Serve(filter)
}

func (s *Sandbox) writeBundle(filter *egress.Filter) (env []string, err error) {
	file := os.NewFile(uintptr(s.take(heldBundle)), bundle)
	defer func() { _ = file.Close() }()
	certificates, env, err := filter.Guest(bundle)
	if err == nil {
		_, err = file.Write(certificates)
	}
	return env, err
}

// Flush implements [sandbox.Network].
func (s *Sandbox) Flush() { s.traffic.Flush() }

// Dial implements [sandbox.Network].
func (s *Sandbox) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	domain, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())})
	if to.Addr().Is4() {
		domain, address = unix.AF_INET, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	fd, err := s.socket(context.Background(), domain, unix.SOCK_STREAM) // ctx is one caller's, and init is shared
	if err != nil {
		return nil, err
	}
	socket := fds.Pollable(fd, "guest")
	defer func() { _ = socket.Close() }()
	if s.Shape.Filtered {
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
