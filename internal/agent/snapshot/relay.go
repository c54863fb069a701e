package snapshot

import (
	"io"
	"net"
)

// window is how many bytes may be on their way from one process to the next.
const window = 1 << 20

// widen lets a sender run further ahead, so that the two ends wake each other less often. TCP sees to that by itself.
func widen(conn net.Conn) {
	if local, ok := conn.(*net.UnixConn); ok {
		_ = local.SetWriteBuffer(window)
	}
}

// writeError is a failure at the receiving end of a copy.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// relay copies one snapshot, and fails unless it has reached the end frame. It reads nothing beyond that.
func relay(to io.Writer, from io.Reader) error {
	version, err := readVersion(from)
	if err != nil {
		return err
	}
	if _, err := to.Write(append([]byte(magic), version)); err != nil {
		return writeError{err}
	}
	var pipe pipe
	defer pipe.close()
	buffer := make([]byte, 256<<10)
	for {
		f, err := readFrame(from)
		if err != nil {
			return err
		}
		if _, err := to.Write(f.bytes()); err != nil {
			return writeError{err}
		}
		if f.kind == endFrame {
			return nil
		}
		moved, err := pipe.toConn(to, from, int64(f.length))
		if err != nil {
			return err
		}
		for left := int64(f.length) - moved; left > 0; left -= int64(len(buffer)) {
			part := buffer[:min(left, int64(len(buffer)))]
			if err := readFull(from, part); err != nil {
				return err
			}
			if _, err := to.Write(part); err != nil {
				return writeError{err}
			}
		}
	}
}
