// Package redirect brings the traffic of a Linux network namespace to an [egress.Filter], with no device,
// no proxy variable and no helper program. The calling process never enters the namespace: it drives
// netlink over sockets that were made inside it, and needs CAP_NET_ADMIN over it.
//
// The namespace has only lo, which gets an address and a default route of each family. One nftables
// chain then sees the first packet of every flow, and in this order:
//
//   - leaves alone the host's own connections to the guest;
//   - redirects TCP to allowed ports of the host's loopback to a listener that the host holds;
//   - leaves alone the rest of the guest's loopback and own addresses;
//   - redirects DNS, and TCP that the filter might allow;
//   - tells the host of anything else, and refuses it: connect fails with ECONNREFUSED, sendto with EPERM.
//
// None of this is the boundary. The namespace has no way out, so a packet that evades the rules goes nowhere.
//
// The guest needs [egress.ResolvConf] as its /etc/resolv.conf. Its TCP and UDP port 4 are taken.
//
// The few netlink messages are encoded here, since github.com/google/nftables (v0.3.0) cannot be handed a
// socket, other than through its hook for tests. It enters the namespace by setns, which an ordinary user
// may not do from outside the sandbox's user namespace, and it sets no addresses or routes. It would add
// 436 kB to hutch, 0.02 ms to each start, and 0.02 ms to the encoding of a sandbox's rules.
package redirect
