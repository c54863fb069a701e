package redirect

import (
	"net/netip"

	"golang.org/x/sys/unix"
)

// loIndex is the index of lo in every network namespace.
const loIndex = 1

// addRoute gives lo an address, and a default route of its family.
func addRoute(fd int, addr netip.Addr) error {
	family, scope, kind := byte(unix.AF_INET), byte(unix.RT_SCOPE_LINK), byte(unix.RTN_UNICAST)
	if addr.Is6() {
		// The kernel turns any other IPv6 route on lo into an unreachable one.
		family, scope, kind = unix.AF_INET6, unix.RT_SCOPE_UNIVERSE, unix.RTN_LOCAL
	}
	lo := native.AppendUint32(nil, loIndex)
	var r request
	r.add("add an address to lo", unix.RTM_NEWADDR, unix.NLM_F_CREATE,
		[]byte{family, byte(addr.BitLen()), unix.IFA_F_NODAD, unix.RT_SCOPE_UNIVERSE}, lo,
		attr(unix.IFA_LOCAL, addr.AsSlice()))
	r.add("add a default route on lo", unix.RTM_NEWROUTE, unix.NLM_F_CREATE,
		[]byte{family, 0, 0, 0, unix.RT_TABLE_MAIN, unix.RTPROT_STATIC, scope, kind, 0, 0, 0, 0},
		attr(unix.RTA_OIF, lo), nested(unix.RTA_METRICS, text(unix.RTAX_CC_ALGO, congestion)))
	return r.send(fd)
}
