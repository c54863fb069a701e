//go:build linux

package broker

import (
	"encoding/binary"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/sockets"
)

// The broker makes socket, bind, connect and listen itself, on the host's copy of the socket. It never lets those
// proceed, nor setsockopt or ioctl. The other calls here would do no harm on any socket that a guest can have, so they proceed unless the
// kernel's answer would be wrong.

var native = binary.NativeEndian

// Network is a command's way to the sandbox's sockets.
type Network struct {
	*sockets.Network
	Command int         // its ID
	Granted []plan.Path // the host's unix sockets that it may connect to
	Temp    string      // a directory in which it may make a socket
}

// socketCall is a call on a socket, while its caller's memory is open.
type socketCall struct {
	call
	memory notify.Memory
	socket *sockets.Socket // nil if the host did not make it
	inode  uint64          // 0 if it is no socket
}

// handleSocket ends a call if it is one on a socket, and says whether it is.
func (b *Broker) handleSocket(c call) bool {
	if b.scope.Network == nil {
		return false
	}
	switch c.Number {
	case unix.SYS_SOCKET:
		b.makeSocket(c)
	case unix.SYS_BIND, unix.SYS_CONNECT, unix.SYS_LISTEN:
		b.attach(c)
	case unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME:
		c.Answer(b.tellAddress(c))
	case unix.SYS_GETSOCKOPT, unix.SYS_SETSOCKOPT:
		c.Answer(b.option(c))
	case unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG:
		b.transfer(c)
	case unix.SYS_IOCTL:
		c.Answer(b.withMemory(socketCall{call: c}, tellOfInterfaces))
	default:
		return false
	}
	return true
}

func (b *Broker) makeSocket(c call) {
	if c.Repeated("") {
		return
	}
	network, fd := b.scope.Network, -1
	var given func()
	err := network.MakeRoom()
	if err == nil {
		b.scope.User.Do(func() { fd, given, err = network.Make(network.Command, c.Int(0), c.Int(1), c.Int(2)) })
	}
	if err != nil {
		c.Answer(err)
		return
	}
	c.Give(fd, c.Int(1)&unix.SOCK_CLOEXEC != 0)
	given()
}

// findSocket finds what the call's first argument is at this moment. The guest can then put another of its own there.
func (b *Broker) findSocket(c call) (found socketCall, err error) {
	var target string
	link := c.Proc("fd/" + strconv.Itoa(c.Int(0)))
	b.scope.User.Do(func() { target, err = os.Readlink(link) })
	found.call, found.inode = c, sockets.InodeOf(target)
	switch {
	case os.IsNotExist(err):
		return found, unix.EBADF
	case err != nil:
		return found, unix.EACCES
	case found.inode == 0:
		return found, unix.ENOTSOCK
	}
	found.socket = b.scope.Network.Find(found.inode, link)
	return found, nil
}

// ownSocket is findSocket for a call that may proceed. It gives the zero value for anything but a socket.
func (b *Broker) ownSocket(c call) (found socketCall) {
	if !b.scope.Network.Empty() {
		found, _ = b.findSocket(c)
	}
	return found
}

func (b *Broker) withMemory(c socketCall, use func(socketCall) error) (err error) {
	b.scope.User.Do(func() { c.memory, err = c.WritableMemory() })
	if err != nil {
		return unix.EACCES
	}
	defer c.memory.Close()
	return use(c)
}

// attach answers bind, connect and listen.
func (b *Broker) attach(suspended call) {
	var address []byte
	c, err := b.findSocket(suspended)
	switch {
	case err != nil:
	case c.socket == nil && c.Number == unix.SYS_CONNECT: // it was accepted, or is one of a pair
		err = unix.EISCONN
	case c.socket == nil:
		err = unix.EINVAL
	case c.Number != unix.SYS_LISTEN:
		err = b.withMemory(c, func(c socketCall) (err error) {
			address, err = c.readAddress(c.Args[1], c.Int(2))
			return err
		})
	case !c.Waiting():
		err = unix.ESRCH
	}
	if err == nil {
		c.socket.Regain(c.takeSocket)
	}
	switch {
	case err != nil:
	case c.socket.Kind == sockets.Unix:
		b.attachUnix(c, address)
		return
	case c.Repeated(strconv.FormatUint(c.inode, 10) + string(address)):
		return
	case c.Number == unix.SYS_BIND:
		err = c.socket.Bind(address)
	case c.Number == unix.SYS_CONNECT:
		if err = c.socket.Connect(b.scope.Network.Command, address); err != nil {
			c.socket.LetGo(c.takeSocket)
		}
	default:
		err = c.socket.Listen()
	}
	c.Answer(err)
}

func (c socketCall) readAddress(at uint64, size int) ([]byte, error) {
	if size < 0 || size > sockets.MaxAddress {
		return nil, unix.EINVAL
	}
	return c.memory.ReadAll(at, size)
}

func (c socketCall) readInt(at uint64) (int, error) {
	data, err := c.memory.ReadAll(at, 4)
	if err != nil {
		return 0, err
	}
	return int(int32(native.Uint32(data))), nil
}

// write stores a result, unless the caller has left the call and may have another use for that memory.
func (c socketCall) write(at uint64, data []byte) error {
	if signalsEndCalls() && !c.Waiting() {
		return unix.ESRCH
	}
	return c.memory.Write(at, data)
}

func (c socketCall) writeInt(at uint64, value int) error {
	return c.write(at, native.AppendUint32(nil, uint32(value)))
}

// writeSized stores as much of value as the size at sizeAt has room for, and then its whole size there.
func (c socketCall) writeSized(at, sizeAt uint64, value []byte) error {
	room, err := c.readInt(sizeAt)
	if err != nil {
		return err
	} else if room < 0 {
		return unix.EINVAL
	}
	if err := c.write(at, value[:min(room, len(value))]); err != nil {
		return err
	}
	return c.writeInt(sizeAt, len(value))
}

// tellAddress answers getsockname and getpeername.
func (b *Broker) tellAddress(suspended call) (err error) {
	var address []byte
	switch c := b.ownSocket(suspended); {
	case c.socket != nil && c.Number == unix.SYS_GETPEERNAME:
		address, err = c.socket.PeerName()
	case c.socket != nil:
		address = c.socket.Name()
	case c.inode != 0 && c.Number == unix.SYS_GETSOCKNAME:
		address = b.scope.Network.Accepted(c.inode, func() int { return b.tcpFamily(c.call) })
	}
	switch {
	case err != nil:
		return err
	case address == nil:
		return notify.ErrProceed
	}
	return b.withMemory(socketCall{call: suspended}, func(c socketCall) error { return c.writeSized(c.Args[1], c.Args[2], address) })
}

// tcpFamily gives the family of the call's socket, or 0 if that is not one of TCP.
func (b *Broker) tcpFamily(c call) int {
	var name [32]byte
	var size int
	b.scope.User.Do(func() { size, _ = unix.Getxattr(c.Proc("fd/"+strconv.Itoa(c.Int(0))), "system.sockprotoname", name[:]) })
	return map[string]int{"TCP\x00": unix.AF_INET, "TCPv6\x00": unix.AF_INET6}[string(name[:max(size, 0)])]
}

// tellOfInterfaces answers an ioctl that asks about them.
func tellOfInterfaces(c socketCall) error {
	at := c.Args[2]
	if uint32(c.Args[1]) != unix.SIOCGIFCONF {
		request, err := c.memory.ReadAll(at, sockets.InterfaceSize)
		if err == nil {
			err = sockets.DescribeInterface(uint32(c.Args[1]), request)
		}
		if err != nil {
			return err
		}
		return c.write(at, request)
	}
	conf, err := c.memory.ReadAll(at, 16) // struct ifconf
	if err != nil {
		return err
	}
	list := sockets.ListInterfaces()
	if room, buffer := int(int32(native.Uint32(conf))), native.Uint64(conf[8:]); buffer != 0 {
		if room < len(list) {
			list = nil
		}
		if err := c.write(buffer, list); err != nil {
			return err
		}
	}
	return c.writeInt(at, len(list))
}
