package secret

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

const (
	wsFinal    = 0x80
	wsReserved = 0x70
	wsControl  = 0x08
	wsOpcode   = 0x0f
	wsMasked   = 0x80

	wsMaxControl = 125
)

var errFrame = errors.New("a WebSocket frame is masked, compressed or oversized")

// scrubWebSocket copies a server's frames, and scrubs each message as one stream however it is fragmented.
// The end of a message is never held back, and an unfragmented message stays one frame.
func scrubWebSocket(echoes []echo, dst io.Writer, from io.Reader) error {
	src, out := bufio.NewReader(from), bufio.NewWriter(dst)
	var opcode byte // of the next data frame to be written
	fragments := writerFunc(func(p []byte) (int, error) {
		writeFrameHeader(out, opcode, int64(len(p)))
		opcode = 0
		return out.Write(p)
	})
	message := &scrubber{echoes: echoes}
	for {
		first, size, err := readFrameHeader(src)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		s := message
		switch {
		case first&wsControl != 0:
			s = &scrubber{echoes: echoes, to: out}
			writeFrameHeader(out, first, size)
		case first&wsFinal != 0:
			writeFrameHeader(out, first|opcode, size+int64(len(s.held)))
			s.to, opcode = out, 0
		default:
			s.to, opcode = fragments, opcode|first&wsOpcode
		}
		if _, err := io.CopyN(s, src, size); err != nil {
			return err
		}
		if first&wsFinal != 0 {
			err = s.flush()
		}
		if err := errors.Join(err, out.Flush()); err != nil {
			return err
		}
	}
}

func readFrameHeader(src io.Reader) (first byte, size int64, err error) {
	var b [8]byte
	if _, err := io.ReadFull(src, b[:2]); err != nil {
		return 0, 0, err
	}
	first, size = b[0], int64(b[1])
	if first&wsReserved != 0 || size&wsMasked != 0 || first&wsControl != 0 && (size > wsMaxControl || first&wsFinal == 0) {
		return 0, 0, errFrame
	}
	switch size {
	case 126:
		_, err = io.ReadFull(src, b[:2])
		size = int64(binary.BigEndian.Uint16(b[:]))
	case 127:
		_, err = io.ReadFull(src, b[:])
		if b[0] >= 0x40 {
			return 0, 0, errFrame
		}
		size = int64(binary.BigEndian.Uint64(b[:]))
	}
	return first, size, err
}

// writeFrameHeader leaves any error in out, whose Flush reports it.
func writeFrameHeader(out *bufio.Writer, first byte, size int64) {
	b := append(out.AvailableBuffer(), first)
	switch {
	case size < 126:
		b = append(b, byte(size))
	case size < 1<<16:
		b = binary.BigEndian.AppendUint16(append(b, 126), uint16(size))
	default:
		b = binary.BigEndian.AppendUint64(append(b, 127), uint64(size))
	}
	_, _ = out.Write(b)
}
