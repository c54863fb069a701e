// Package sockets is the network of a sandbox that has no namespace for one. The host makes each of the guest's
// sockets, and binds, connects and listens on a copy of it, so no address of the guest's choosing ever reaches the
// kernel. The guest's addresses exist only in a table here. Package broker brings the calls.
//
// A TCP socket is a real one, and once it is connected or listens, the host lets go of it. Every real address is
// 127.0.0.1, with a port that the kernel picks. A connection leads to one of the guest's listeners, or to the gateway,
// where the host accepts it for the [egress.Filter]. Neither gets a SYN that lacks the sandbox's key. Beside each
// listener the host binds a placeholder, so that nothing else can take the port when the guest closes it.
//
// A UDP or netlink socket is one end of a unix pair, and the host answers at the other. A real one could be sent
// anywhere, since the address of sendmsg lies in memory, where no filter sees it.
//
// A unix socket is a real one. An abstract name stands for a file that has been removed.
//
// The host is not told when a guest closes a socket. It looks for those that no process holds when the table has
// grown, when an address seems to be in use, and when a datagram's receiver is not where it was last seen.
package sockets
