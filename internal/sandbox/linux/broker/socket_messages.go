//go:build linux

package broker

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/sockets"
)

const (
	// maxReceivers bounds the calls of one command that wait in the host for a datagram. Each holds a thread.
	maxReceivers = 32
	// maxBatch is the most messages that one sendmmsg sends.
	maxBatch = 64
	maxParts = 1024 // of a message, as in the kernel
)

// header is struct msghdr.
type header struct {
	Name                 uint64
	NameSize, _          uint32
	Parts, Count         uint64
	Control, ControlSize uint64
	Flags, _             uint32
}

// Places in a header, and in the struct mmsghdr that begins with one.
const (
	nameSizeAt    = 8
	controlSizeAt = 40
	headerSize    = 56
	batchedSize   = 64
)

// part is struct iovec.
type part struct{ At, Size uint64 }

// message is where the caller has a datagram, or wants one.
type message struct {
	header
	parts []part
}

// transfer answers the calls that send and receive with an address.
func (b *Broker) transfer(suspended call) {
	c := b.ownSocket(suspended)
	if c.socket == nil || !c.socket.Paired() {
		suspended.Answer(notify.ErrProceed)
		return
	}
	if c.Number == unix.SYS_SENDTO || c.Number == unix.SYS_SENDMSG || c.Number == unix.SYS_SENDMMSG {
		c.end(b.counting(c, b.send))
		return
	}
	flags := c.Int(3)
	if c.Number == unix.SYS_RECVMSG {
		flags = c.Int(2)
	}
	receive := func() (int, error) {
		return b.counting(c, func(c socketCall) (int, error) { return c.receive(flags) })
	}
	result, err := receive()
	if err != unix.EAGAIN || flags&(unix.MSG_DONTWAIT|unix.MSG_ERRQUEUE) != 0 {
		c.end(result, err)
		return
	}
	left := c.socket.Patience()
	if left == 0 {
		c.Answer(err)
		return
	}
	if b.receivers.Add(1) > maxReceivers {
		b.receivers.Add(-1)
		c.Answer(unix.ENOBUFS)
		return
	}
	go func() {
		defer b.receivers.Add(-1)
		for began := time.Now(); err == unix.EAGAIN && time.Since(began) < left; {
			c.socket.Await(min(pause, left-time.Since(began)))
			if err = c.interruption(); err == nil {
				result, err = receive()
			}
		}
		c.end(result, err)
	}()
}

func (c socketCall) end(result int, err error) {
	if err != nil {
		c.Answer(err)
	} else {
		c.Return(result)
	}
}

// counting is withMemory for a call that has a result.
func (b *Broker) counting(c socketCall, use func(socketCall) (int, error)) (result int, err error) {
	err = b.withMemory(c, func(c socketCall) (err error) {
		result, err = use(c)
		return err
	})
	return result, err
}

// message reads the call's message, or one of its batch.
func (c socketCall) message(index int) (m message, err error) {
	if c.Number == unix.SYS_SENDTO || c.Number == unix.SYS_RECVFROM {
		return message{header{Name: c.Args[4], NameSize: uint32(c.Args[5])}, []part{{c.Args[1], c.Args[2]}}}, nil
	}
	if _, err := binary.Decode(c.memory.Read(c.Args[1]+uint64(index*batchedSize), headerSize), native, &m.header); err != nil {
		return m, unix.EFAULT
	}
	if m.Count > maxParts {
		return m, unix.EMSGSIZE
	}
	m.parts = make([]part, m.Count)
	if _, err := binary.Decode(c.memory.Read(m.Parts, binary.Size(m.parts)), native, m.parts); err != nil {
		return m, unix.EFAULT
	}
	return m, nil
}

func (b *Broker) send(c socketCall) (int, error) {
	if c.Number != unix.SYS_SENDMMSG {
		return b.sendOne(c, 0)
	}
	count := min(int(uint32(c.Args[2])), maxBatch)
	for i := range count {
		size, err := b.sendOne(c, i)
		if err == nil {
			err = c.writeInt(c.Args[1]+uint64(i*batchedSize+headerSize), size)
		}
		if err != nil && i > 0 {
			return i, nil
		} else if err != nil {
			return 0, err
		}
	}
	return count, nil
}

func (b *Broker) sendOne(c socketCall, index int) (int, error) {
	var data, address []byte
	m, err := c.message(index)
	if err == nil && m.Name != 0 {
		address, err = c.readAddress(m.Name, int(m.NameSize))
	}
	if err != nil {
		return 0, err
	}
	for _, p := range m.parts {
		if p.Size > uint64(sockets.MaxDatagram-len(data)) {
			return 0, unix.EMSGSIZE
		}
		more, err := c.memory.ReadAll(p.At, int(p.Size))
		if err != nil {
			return 0, err
		}
		data = append(data, more...)
	}
	return len(data), c.socket.Send(b.scope.Network.Command, data, address)
}

// receive takes one datagram, even for a call that has room for a batch.
func (c socketCall) receive(flags int) (int, error) {
	switch {
	case flags&unix.MSG_ERRQUEUE != 0:
		return 0, unix.EAGAIN
	case c.Number == unix.SYS_RECVMMSG && c.Int(2) == 0:
		return 0, nil
	}
	m, err := c.message(0)
	if err != nil {
		return 0, err
	}
	data, from, err := c.socket.Receive(flags&unix.MSG_PEEK != 0)
	if err != nil {
		return 0, err
	}
	rest := data
	for _, p := range m.parts {
		size := min(p.Size, uint64(len(rest)))
		if err := c.write(p.At, rest[:size]); err != nil {
			return 0, err
		}
		rest = rest[size:]
	}
	result := len(data)
	if flags&unix.MSG_TRUNC == 0 {
		result -= len(rest)
	}
	if c.Number == unix.SYS_RECVFROM {
		return result, c.writeSized(m.Name, c.Args[5], from)
	}
	if err := c.completeHeader(m, from, len(rest) > 0); err != nil || c.Number == unix.SYS_RECVMSG {
		return result, err
	}
	return 1, c.writeInt(c.Args[1]+headerSize, result)
}

func (c socketCall) completeHeader(m message, from []byte, truncated bool) error {
	var flags uint32
	if truncated {
		flags = unix.MSG_TRUNC
	}
	if err := c.write(c.Args[1]+controlSizeAt, native.AppendUint32(make([]byte, 8), flags)); err != nil || m.Name == 0 {
		return err
	}
	return c.writeSized(m.Name, c.Args[1]+nameSizeAt, from)
}
