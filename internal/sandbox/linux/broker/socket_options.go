//go:build linux

package broker

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// option answers for the options in which a socket differs from what it stands for. The filter lets no others come
// here. None but SO_LINGER is really set, since a listener's keep strangers out.
func (b *Broker) option(suspended call) error {
	name, setting := suspended.Int(2), suspended.Number == unix.SYS_SETSOCKOPT
	if setting && name == unix.SO_LINGER {
		return b.setLinger(suspended)
	}
	c := b.ownSocket(suspended)
	switch {
	case c.socket == nil && setting:
		return nil
	case c.socket == nil:
		return notify.ErrProceed
	}
	return b.withMemory(c, func(c socketCall) error {
		if !setting {
			return c.writeSized(c.Args[3], c.Args[4], native.AppendUint32(nil, uint32(c.socket.Option(name))))
		}
		value, err := c.readInt(c.Args[3])
		if err != nil {
			return err
		}
		return c.socket.SetOption(name, value != 0)
	})
}

// setLinger lets a close reset a connection, but never wait. A guest can leave the last close of any socket to the
// host, by sending it on one that the host reads.
func (b *Broker) setLinger(suspended call) error {
	c, err := b.findSocket(suspended)
	if err != nil {
		return err
	} else if c.Int(4) < unix.SizeofLinger {
		return unix.EINVAL
	}
	return b.withMemory(c, func(c socketCall) error {
		asked, err := c.memory.ReadAll(c.Args[3], unix.SizeofLinger)
		if err != nil {
			return err
		}
		var linger unix.Linger
		if native.Uint32(asked) != 0 && native.Uint32(asked[4:]) == 0 {
			linger.Onoff = 1
		}
		fd := c.copySocket()
		if fd < 0 {
			return nil // programs give up if it fails, and only the reset is lost
		}
		defer fds.CloseAll(fd)
		return unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &linger)
	})
}
