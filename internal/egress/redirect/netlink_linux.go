package redirect

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

var native = binary.NativeEndian

func align(n int) int { return (n + 3) &^ 3 }

func attr(kind uint16, data ...[]byte) []byte {
	size := unix.NLA_HDRLEN
	for _, d := range data {
		size += len(d)
	}
	b := native.AppendUint16(native.AppendUint16(make([]byte, 0, align(size)), uint16(size)), kind)
	for _, d := range data {
		b = append(b, d...)
	}
	return b[:align(size)]
}

func nested(kind uint16, attrs ...[]byte) []byte { return attr(kind|unix.NLA_F_NESTED, attrs...) }
func text(kind uint16, s string) []byte          { return attr(kind, []byte(s), []byte{0}) }
func number(kind uint16, n uint32) []byte        { return attr(kind, binary.BigEndian.AppendUint32(nil, n)) }
func bigEndian16(n uint16) []byte                { return binary.BigEndian.AppendUint16(nil, n) }

// request is a series of netlink messages, each with a description for its error.
type request struct {
	data  []byte
	steps []string
}

func (r *request) add(step string, kind, flags uint16, payload ...[]byte) {
	body := slices.Concat(payload...)
	r.steps = append(r.steps, step)
	r.data = native.AppendUint32(r.data, uint32(unix.NLMSG_HDRLEN+len(body)))
	r.data = native.AppendUint16(native.AppendUint16(r.data, kind), flags|unix.NLM_F_REQUEST)
	r.data = native.AppendUint32(native.AppendUint32(r.data, uint32(len(r.steps))), 0)
	r.data = append(append(r.data, body...), make([]byte, align(len(body))-len(body))...)
}

// send returns the first error. The kernel handles a request within the call that sends it, so any
// error is already waiting afterwards, and success needs no acknowledgement.
func (r *request) send(fd int) error {
	// With an explicit address the kernel checks our capabilities alone, and not also those of the
	// process that made the socket.
	if err := unix.Sendto(fd, r.data, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return fmt.Errorf("%s: %w", r.steps[0], err)
	}
	var first error
	buf := make([]byte, 4096)
	for {
		n, _, err := unix.Recvfrom(fd, buf, unix.MSG_DONTWAIT)
		switch {
		case errors.Is(err, unix.EAGAIN):
			return first
		case err != nil:
			return fmt.Errorf("%s: %w", r.steps[0], err)
		}
		if first == nil && n >= unix.NLMSG_HDRLEN+4 && native.Uint16(buf[4:]) == unix.NLMSG_ERROR {
			if code := int32(native.Uint32(buf[unix.NLMSG_HDRLEN:])); code != 0 {
				step := min(max(int(native.Uint32(buf[8:])), 1), len(r.steps))
				first = fmt.Errorf("%s: %w", r.steps[step-1], unix.Errno(-code))
			}
		}
	}
}

// findAttr returns the data of the first attribute of a kind, or nil.
func findAttr(b []byte, kind uint16) []byte {
	for len(b) >= unix.NLA_HDRLEN {
		size := int(native.Uint16(b))
		if size < unix.NLA_HDRLEN || size > len(b) {
			break
		}
		if native.Uint16(b[2:]) == kind {
			return b[unix.NLA_HDRLEN:size]
		}
		b = b[min(align(size), len(b)):]
	}
	return nil
}
