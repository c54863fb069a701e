package redirect

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
)

const (
	// port is that of the listener and of the DNS socket. It is unassigned, and below the ephemeral range,
	// so no server of the guest wants it.
	port    = 4
	backlog = 4096
	// inboundMark is on the host's own sockets in the namespace.
	inboundMark = 1
	// congestion is the algorithm between guest and filter, where nothing is ever congested. Every kernel has
	// it, and unlike BBR it spends no time on pacing.
	congestion = "reno"

	// MaxRoutes is the most routes of each kind that are given to the kernel, which takes them in one
	// datagram. More outside routes only lose the early refusal; more loopback routes are an error.
	MaxRoutes = 128
)

// SocketFunc makes a socket inside the sandbox's network namespace, and hands over its descriptor. The
// guest must keep no copy. If the kernel lacks IPv6, the error wraps EAFNOSUPPORT.
type SocketFunc func(domain, typ, proto int) (fd int, err error)

// Socket is the arguments of one call of a [SocketFunc].
type Socket struct{ Domain, Type, Proto int }

// Sockets lists what [Prepare] asks for, in order, so that the caller can fetch all in one exchange. Only
// if the last fails for lack of IPv6 is one more asked for: the same with AF_INET.
func Sockets() []Socket {
	return []Socket{
		{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE},
		{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER},
		{unix.AF_INET, unix.SOCK_DGRAM, 0},
		{unix.AF_INET6, unix.SOCK_STREAM, 0},
	}
}

// A Redirect is the host's hold on one namespace's traffic. Prepare, Serve and Close are called in that
// order; Flush may be called at any time after Serve.
type Redirect struct {
	netfilter, dns, listener *source
	filter                   *egress.Filter
	running                  sync.WaitGroup
	logged                   bool    // the kernel tells of refused packets
	raw4, raw6               *source // set if the host refuses connections itself
}

// Prepare does all the work that is the same for every policy, which is nearly all of it, and starts no
// goroutine. The namespace must be fresh, with lo up and ip_unprivileged_port_start at 0.
func Prepare(socket SocketFunc) (*Redirect, error) { return prepare(socket, true) }

func prepare(socket SocketFunc, logged bool) (_ *Redirect, err error) {
	r := new(Redirect)
	var route *source
	defer func() {
		route.close()
		if err != nil {
			r.Close()
			err = fmt.Errorf("set up the sandbox's network: %w%s", err, cure(err))
		}
	}()
	var address unix.Sockaddr = &unix.SockaddrInet6{Port: port}
	for i, into := range []**source{&route, &r.netfilter, &r.dns, &r.listener} {
		s := Sockets()[i]
		fd, err := socket(s.Domain, s.Type, s.Proto)
		if s.Domain == unix.AF_INET6 && errors.Is(err, unix.EAFNOSUPPORT) {
			address = &unix.SockaddrInet4{Port: port}
			fd, err = socket(unix.AF_INET, s.Type, s.Proto)
		}
		if err == nil {
			*into, err = newSource(fd)
		}
		if err != nil {
			return nil, fmt.Errorf("make a socket: %w", err)
		}
	}
	if err := r.listener.use(func(fd int) error { return listen(fd, address) }); err != nil {
		return nil, fmt.Errorf("listen on port %d: %w", port, err)
	}
	if err := r.dns.use(func(fd int) error {
		return unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	}); err != nil {
		return nil, fmt.Errorf("bind UDP port %d: %w", port, err)
	}
	if err := route.use(func(fd int) error {
		v4, v6 := egress.GuestAddrs()
		_ = addRoute(fd, v6) // where IPv6 is off, only connections to IPv6 literals are lost
		return addRoute(fd, v4)
	}); err != nil {
		return nil, err
	}
	err = r.netfilter.use(func(fd int) error {
		// An overflow then loses reports of refused packets in silence, instead of failing the socket.
		_ = unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_NO_ENOBUFS, 1)
		r.logged = logged && subscribe(fd) == nil && skeleton(true).commit(fd) == nil
		if r.logged {
			return nil
		}
		return skeleton(false).commit(fd)
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func listen(fd int, address unix.Sockaddr) error {
	if _, both := address.(*unix.SockaddrInet6); both {
		if err := unix.SetsockoptInt(fd, unix.SOL_IPV6, unix.IPV6_V6ONLY, 0); err != nil {
			return err
		}
	}
	_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, congestion) // any other works, more slowly
	if err := unix.Bind(fd, address); err != nil {
		return err
	}
	return unix.Listen(fd, backlog)
}

func cure(err error) string {
	switch {
	case errors.Is(err, unix.EPERM):
		return " (it takes CAP_NET_ADMIN over the namespace, which a security module may withhold)"
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.EOPNOTSUPP), errors.Is(err, unix.EPROTONOSUPPORT):
		return " (it takes Linux 5.2 or later, with the modules nf_tables, nft_chain_nat and nft_redir)"
	}
	return ""
}

// Serve binds the namespace to a filter, and hands it the traffic from then on. It returns at once, and
// must be called once, before the guest runs.
func (r *Redirect) Serve(f *egress.Filter) error {
	if r.filter != nil {
		return errors.New("the sandbox's network already has its rules")
	}
	loopback, outside := f.Routes()
	if len(loopback) > MaxRoutes {
		return fmt.Errorf("the network rules name more than %d loopback addresses and ports; use ranges of ports", MaxRoutes)
	}
	b := newBatch()
	b.routes(chainLoopback, loopback, verdict(unix.NFT_RETURN))
	switch {
	case len(outside) > MaxRoutes:
		b.rule(chainOutside, toListener())
	case r.raw4 != nil:
		b.heldRoutes(outside)
	default:
		b.routes(chainOutside, outside, verdict(unix.NFT_RETURN))
	}
	if err := r.netfilter.use(b.commit); err != nil {
		return fmt.Errorf("apply the network rules: %w", err)
	}
	r.filter = f
	query, report := make([]byte, egress.MaxQuery+1), make([]byte, 4096)
	r.listener.take = r.accept
	r.dns.take = func(fd int) error {
		n, from, err := unix.Recvfrom(fd, query, 0)
		if err != nil {
			return err
		}
		client, ok := from.(*unix.SockaddrInet4)
		if !ok {
			return nil
		}
		if answer := f.Answer(query[:n], uint16(client.Port)); answer != nil {
			_ = unix.Sendto(fd, answer, 0, from) // a resolver asks again
		}
		return nil
	}
	r.netfilter.take = func(fd int) error {
		n, from, err := unix.Recvfrom(fd, report, 0)
		if sender, ok := from.(*unix.SockaddrNetlink); err == nil && ok && sender.Pid == 0 {
			eachRefused(report[:n], r.refused)
		}
		return err
	}
	for _, s := range r.sources() {
		r.running.Go(s.run)
	}
	return nil
}

func (r *Redirect) refused(p packet) {
	r.filter.Blocked(p.protocol, p.from.Port(), p.to)
	if p.protocol == "tcp" && r.raw4 != nil {
		r.reset(p)
	}
}

// Inbound exempts a socket of the host's from the rules, so that it reaches the guest's port even where a
// rule puts the host's port in its place.
func Inbound(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_MARK, inboundMark) }

func (r *Redirect) sources() []*source { return []*source{r.listener, r.dns, r.netfilter} }

func (r *Redirect) accept(listener int) error {
	fd, peer, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
	if errors.Is(err, unix.ECONNABORTED) {
		return nil
	} else if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "sandbox connection")
	var conn net.Conn
	var to netip.AddrPort
	if to, err = originalDestination(fd, peer); err == nil {
		conn, err = net.FileConn(file)
	}
	if err != nil {
		_ = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	}
	_ = file.Close()
	if err == nil {
		r.filter.Handle(conn, to)
	}
	return nil
}

// Flush hands the filter whatever the kernel has queued. Called after a command ends, it makes the filter's
// report complete.
func (r *Redirect) Flush() {
	if r.filter != nil {
		for _, s := range r.sources() {
			_ = s.use(s.drain) // it ends in EAGAIN
		}
	}
}

// Close flushes, and then lets go of the namespace. Connections that the filter has are the filter's to close.
//
// The netfilter socket stays open until now even if nothing is read from it, because closing it right after
// a transaction waits for an RCU grace period.
func (r *Redirect) Close() {
	r.Flush()
	for _, s := range r.sources() {
		s.close()
	}
	r.running.Wait()
	r.raw4.close()
	r.raw6.close()
}
