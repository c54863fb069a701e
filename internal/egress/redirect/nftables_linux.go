package redirect

import (
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
)

const (
	table         = "hutch"
	chainOutput   = "output"
	chainLoopback = "loopback" // filled when the rules are bound
	chainOutside  = "outside"  // likewise
	chainHeld     = "held"     // exists only for [Redirect.RefuseLate]

	natPriority   = -100
	verdictDrop   = 0
	verdictAccept = 1
)

// batch is one nftables transaction.
type batch struct{ request }

func newBatch() *batch {
	b := new(batch)
	b.mark(unix.NFNL_MSG_BATCH_BEGIN)
	return b
}

func (b *batch) mark(kind uint16) {
	b.add("use nftables", kind, 0, []byte{unix.AF_UNSPEC, 0}, bigEndian16(unix.NFNL_SUBSYS_NFTABLES))
}

func (b *batch) commit(fd int) error {
	b.mark(unix.NFNL_MSG_BATCH_END)
	return b.send(fd)
}

func (b *batch) create(what string, kind uint16, attrs ...[]byte) {
	b.add("add an nftables "+what, unix.NFNL_SUBSYS_NFTABLES<<8|kind, unix.NLM_F_CREATE|unix.NLM_F_APPEND,
		[]byte{unix.NFPROTO_INET, 0, 0, 0}, slices.Concat(attrs...))
}

func (b *batch) chain(name string, attrs ...[]byte) {
	b.create("chain", unix.NFT_MSG_NEWCHAIN,
		text(unix.NFTA_CHAIN_TABLE, table), text(unix.NFTA_CHAIN_NAME, name), slices.Concat(attrs...))
}

func (b *batch) rule(chain string, exprs ...[]byte) {
	b.create("rule", unix.NFT_MSG_NEWRULE,
		text(unix.NFTA_RULE_TABLE, table), text(unix.NFTA_RULE_CHAIN, chain), nested(unix.NFTA_RULE_EXPRESSIONS, exprs...))
}

// skeleton is the part of the rules that no policy changes. By itself it refuses all but DNS. If the
// kernel cannot tell the host of refused packets, TCP is left for the filter to refuse and record.
func skeleton(logged bool) *batch {
	b := newBatch()
	b.create("table", unix.NFT_MSG_NEWTABLE, text(unix.NFTA_TABLE_NAME, table))
	b.chain(chainLoopback)
	b.chain(chainOutside)
	priority := int32(natPriority)
	b.chain(chainOutput, text(unix.NFTA_CHAIN_TYPE, "nat"), nested(unix.NFTA_CHAIN_HOOK,
		number(unix.NFTA_HOOK_HOOKNUM, unix.NF_INET_LOCAL_OUT), number(unix.NFTA_HOOK_PRIORITY, uint32(priority))))

	tcp, udp := protocol(unix.IPPROTO_TCP), protocol(unix.IPPROTO_UDP)
	b.rule(chainOutput, metaIs(unix.NFT_META_MARK, native.AppendUint32(nil, inboundMark)...), verdict(verdictAccept))
	b.rule(chainOutput, tcp, jump(chainLoopback))
	own4, own6 := egress.GuestAddrs()
	for _, own := range append(netrule.Ranges(netrule.Loopback), single(own4), single(own6)) {
		b.rule(chainOutput, destination(own), verdict(verdictAccept))
	}
	resolver := egress.Resolver()
	dnsPort := ports(resolver.Port(), resolver.Port())
	b.rule(chainOutput, udp, destination(netip.PrefixFrom(netip.IPv4Unspecified(), 0)), dnsPort, toListener())
	b.rule(chainOutput, tcp, destination(single(resolver.Addr())), dnsPort, toListener())
	if logged {
		b.rule(chainOutput, tcp, jump(chainOutside))
		b.rule(chainOutput, tellHost())
		b.rule(chainOutput, tcp, expr("reject", number(unix.NFTA_REJECT_TYPE, unix.NFT_REJECT_TCP_RST)))
	} else {
		b.rule(chainOutput, tcp, toListener())
	}
	b.rule(chainOutput, verdict(verdictDrop))
	return b
}

// heldRoutes adds the outside routes so that a connection which they do not pass gets no answer from the kernel.
func (b *batch) heldRoutes(routes []egress.Route) {
	b.chain(chainHeld)
	b.rule(chainHeld, tellHost(), verdict(verdictDrop))
	b.routes(chainOutside, routes, jump(chainHeld))
	b.rule(chainOutside, jump(chainHeld))
}

// routes adds a rule for each route, with the action refusal for one that does not pass.
func (b *batch) routes(chain string, routes []egress.Route, refusal []byte) {
	for _, r := range routes {
		action := refusal
		if r.Pass {
			action = toListener()
		}
		b.rule(chain, destination(r.To), ports(r.First, r.Last), action)
	}
}

func single(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

// Each function below returns a run of expressions, which all work on the first register.

func expr(name string, attrs ...[]byte) []byte {
	return nested(unix.NFTA_LIST_ELEM, text(unix.NFTA_EXPR_NAME, name), nested(unix.NFTA_EXPR_DATA, attrs...))
}

func value(kind uint16, data []byte) []byte { return nested(kind, attr(unix.NFTA_DATA_VALUE, data)) }

func compare(op uint32, data []byte) []byte {
	return expr("cmp", number(unix.NFTA_CMP_SREG, unix.NFT_REG_1), number(unix.NFTA_CMP_OP, op), value(unix.NFTA_CMP_DATA, data))
}

func metaIs(key uint32, want ...byte) []byte {
	return append(expr("meta", number(unix.NFTA_META_KEY, key), number(unix.NFTA_META_DREG, unix.NFT_REG_1)),
		compare(unix.NFT_CMP_EQ, want)...)
}

func protocol(number byte) []byte { return metaIs(unix.NFT_META_L4PROTO, number) }

func load(base, offset, size uint32) []byte {
	return expr("payload", number(unix.NFTA_PAYLOAD_DREG, unix.NFT_REG_1), number(unix.NFTA_PAYLOAD_BASE, base),
		number(unix.NFTA_PAYLOAD_OFFSET, offset), number(unix.NFTA_PAYLOAD_LEN, size))
}

func destination(p netip.Prefix) []byte {
	family, offset := metaIs(unix.NFT_META_NFPROTO, unix.NFPROTO_IPV4), uint32(ipv4Destination)
	if p.Addr().Is6() {
		family, offset = metaIs(unix.NFT_META_NFPROTO, unix.NFPROTO_IPV6), ipv6Destination
	}
	if p.Bits() == 0 {
		return family
	}
	first, last := p.Addr().AsSlice(), p.Addr().AsSlice()
	for i, mask := range net.CIDRMask(p.Bits(), p.Addr().BitLen()) {
		last[i] |= ^mask
	}
	return slices.Concat(family, load(unix.NFT_PAYLOAD_NETWORK_HEADER, offset, uint32(len(first))), between(first, last))
}

func ports(first, last uint16) []byte {
	return append(load(unix.NFT_PAYLOAD_TRANSPORT_HEADER, destinationPort, 2), between(bigEndian16(first), bigEndian16(last))...)
}

func between(first, last []byte) []byte {
	if slices.Equal(first, last) {
		return compare(unix.NFT_CMP_EQ, first)
	}
	return append(compare(unix.NFT_CMP_GTE, first), compare(unix.NFT_CMP_LTE, last)...)
}

func verdict(code int32, attrs ...[]byte) []byte {
	return expr("immediate", number(unix.NFTA_IMMEDIATE_DREG, unix.NFT_REG_VERDICT), nested(unix.NFTA_IMMEDIATE_DATA,
		nested(unix.NFTA_DATA_VERDICT, number(unix.NFTA_VERDICT_CODE, uint32(code)), slices.Concat(attrs...))))
}

func jump(chain string) []byte { return verdict(unix.NFT_JUMP, text(unix.NFTA_VERDICT_CHAIN, chain)) }

func tellHost() []byte { return expr("log", attr(unix.NFTA_LOG_GROUP, bigEndian16(logGroup))) }

func toListener() []byte {
	return append(
		expr("immediate", number(unix.NFTA_IMMEDIATE_DREG, unix.NFT_REG_1), value(unix.NFTA_IMMEDIATE_DATA, bigEndian16(port))),
		expr("redir", number(unix.NFTA_REDIR_REG_PROTO_MIN, unix.NFT_REG_1))...)
}
