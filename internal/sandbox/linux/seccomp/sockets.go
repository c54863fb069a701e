//go:build linux

package seccomp

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
)

var (
	// socketOptions leave alone where a socket's packets go, and who may reach it. The device, the mark and the
	// filter are among the others.
	socketOptions = [...]uint32{
		unix.SO_REUSEADDR, unix.SO_REUSEPORT, unix.SO_KEEPALIVE, unix.SO_LINGER, unix.SO_SNDBUF, unix.SO_RCVBUF,
		unix.SO_RCVTIMEO, unix.SO_SNDTIMEO, unix.SO_RCVTIMEO_NEW, unix.SO_SNDTIMEO_NEW, unix.SO_RCVLOWAT, unix.SO_OOBINLINE,
		unix.SO_BROADCAST, unix.SO_PASSCRED, unix.SO_PASSSEC, unix.SO_PASSPIDFD, unix.SO_PEEK_OFF, unix.SO_TIMESTAMP,
		unix.SO_TIMESTAMPNS, unix.SO_PRIORITY,
	}
	// tcpOptions likewise. Fast Open would let a write connect, and an upper layer or a repair would take the socket over.
	tcpOptions = [...]uint32{
		unix.TCP_NODELAY, unix.TCP_CORK, unix.TCP_QUICKACK, unix.TCP_KEEPIDLE, unix.TCP_KEEPINTVL, unix.TCP_KEEPCNT,
		unix.TCP_USER_TIMEOUT, unix.TCP_MAXSEG, unix.TCP_SYNCNT, unix.TCP_LINGER2, unix.TCP_DEFER_ACCEPT,
		unix.TCP_WINDOW_CLAMP, unix.TCP_NOTSENT_LOWAT, unix.TCP_INQ,
	}
	// These only seem to be set. Programs give up without them, and on a loopback they change nothing.
	ipOptions = [...]uint32{
		unix.IP_TOS, unix.IP_TTL, unix.IP_RECVERR, unix.IP_MTU_DISCOVER, unix.IP_PKTINFO, unix.IP_RECVTOS, unix.IP_FREEBIND,
		unix.IP_BIND_ADDRESS_NO_PORT, unix.IP_MULTICAST_TTL, unix.IP_MULTICAST_LOOP, unix.IP_MULTICAST_ALL,
	}
	ipv6Options = [...]uint32{
		unix.IPV6_TCLASS, unix.IPV6_UNICAST_HOPS, unix.IPV6_RECVERR, unix.IPV6_MTU_DISCOVER, unix.IPV6_RECVPKTINFO,
		unix.IPV6_RECVTCLASS, unix.IPV6_DONTFRAG, unix.IPV6_MULTICAST_HOPS, unix.IPV6_MULTICAST_LOOP,
		unix.IPV6_MULTICAST_ALL,
	}
	// interfaceRequests are the ioctls that ask about network interfaces. The kernel would tell of the host's.
	interfaceRequests = [...]uint32{
		unix.SIOCGIFCONF, unix.SIOCGIFNAME, unix.SIOCGIFINDEX, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFNETMASK,
		unix.SIOCGIFMTU, unix.SIOCGIFHWADDR, unix.SIOCGIFTXQLEN,
	}
)

// shareSockets is the part of [shareHost] that is about sockets. It leaves making, binding and connecting them to
// [Command.Filter], which every command has, since an opener must be able to.
func shareSockets(verdicts []code) {
	yes, unknown, pretend := code{allow()}, code{refuse(unix.ENOPROTOOPT)}, code{refuse(0)}
	verdicts[unix.SYS_SOCKETPAIR] = ofType(verdicts[unix.SYS_SOCKETPAIR], unix.SOCK_STREAM, unix.SOCK_SEQPACKET) // a datagram can be sent anywhere
	verdicts[unix.SYS_IOCTL] = among(1, yes, verdicts[unix.SYS_IOCTL], interfaceRequests[:]...)
	for number, flags := range map[int]uint32{unix.SYS_SENDTO: 3, unix.SYS_SENDMSG: 2, unix.SYS_SENDMMSG: 3} {
		verdicts[number] = ifAny(flags, unix.MSG_FASTOPEN, code{refuse(unix.EOPNOTSUPP)}, yes) // with which a send connects
	}
	options := among(1, pretend, unknown, unix.SOL_NETLINK)
	options = among(1, among(2, pretend, unknown, ipOptions[:]...), options, unix.SOL_IP)
	options = among(1, among(2, pretend, among(2, yes, unknown, unix.IPV6_V6ONLY), ipv6Options[:]...), options, unix.SOL_IPV6)
	options = among(1, among(2, yes, unknown, tcpOptions[:]...), options, unix.SOL_TCP)
	verdicts[unix.SYS_SETSOCKOPT] = among(1, among(2, yes, unknown, socketOptions[:]...), options, unix.SOL_SOCKET)
}

// ifAny runs then if an argument has any of bits, and otherwise if not.
func ifAny(index, bits uint32, then, otherwise code) code {
	return choose(masked(index, bits), otherwise, then, []uint32{0})
}

// unlessNull runs then unless an argument is a null pointer, which is allowed.
func unlessNull(index uint32, then code) code {
	return among(index, choose(code{load(argsAt + 8*index + 4)}, code{allow()}, then, []uint32{0}), then, 0)
}

// socketRules is the part of [Command.besideHost] that is about sockets. The rules for sending, receiving and
// asking protect nothing. They let the broker tell the guest of its own addresses. SO_LINGER never reaches the
// kernel, since the last close of a socket can fall to the host, which would then wait.
func (c Command) socketRules() []rule {
	yes, ask := code{allow()}, code{give(unix.SECCOMP_RET_USER_NOTIF)}
	reaching := []uint32{unix.SYS_SOCKET, unix.SYS_BIND, unix.SYS_CONNECT, unix.SYS_LISTEN}
	if !c.SeesOpens {
		return []rule{
			{code{refuse(unix.EACCES)}, reaching},
			{onInterfaces(code{refuse(unix.ENOTTY)}, yes), []uint32{unix.SYS_IOCTL}},
			{among(1, among(2, code{refuse(0)}, yes, unix.SO_LINGER), yes, unix.SOL_SOCKET), []uint32{unix.SYS_SETSOCKOPT}},
		}
	}
	v6Only := among(1, among(2, ask, yes, unix.IPV6_V6ONLY), yes, unix.SOL_IPV6)
	// musl sends a request of this size to list the interfaces, and does not wait for the answer.
	const netlinkRequest = 20
	return []rule{
		{ask, append(reaching, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_SENDMMSG, unix.SYS_RECVMMSG)},
		{among(3, yes, ask, forked.ReplyMark), []uint32{unix.SYS_SENDMSG, unix.SYS_RECVMSG}},
		{among(2, ask, unlessNull(4, ask), netlinkRequest), []uint32{unix.SYS_SENDTO}},
		{unlessNull(4, ask), []uint32{unix.SYS_RECVFROM}},
		{among(1, among(2, ask, yes, unix.SO_REUSEPORT, unix.SO_LINGER), v6Only, unix.SOL_SOCKET), []uint32{unix.SYS_SETSOCKOPT}},
		{among(1, among(2, ask, yes, unix.SO_REUSEPORT, unix.SO_TYPE, unix.SO_DOMAIN, unix.SO_PROTOCOL), v6Only, unix.SOL_SOCKET), []uint32{unix.SYS_GETSOCKOPT}},
	}
}

// onInterfaces is the verdict for ioctl that gives then for the interfaceRequests.
func onInterfaces(then, otherwise code) code {
	return among(1, then, otherwise, interfaceRequests[:]...)
}
