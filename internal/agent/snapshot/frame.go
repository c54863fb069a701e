package snapshot

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

// A snapshot is stored, so every later release must read it. It has the magic, a byte for the version, and then frames
// up to an end frame. A frame is a byte for its kind, a big-endian uint32 for its length, and that many bytes.
const (
	magic   = "hutch snapshot\n"
	version = 1

	recordsFrame = 'R' // whole records
	dataFrame    = 'D' // an offset, and bytes of the file that the last record was about
	endFrame     = 'E' // empty
	failureFrame = 'F' // why there is no more; never stored

	frameHeader = 5
	maxFailure  = 2 << 10
)

var (
	errCut       = errors.New("the snapshot ends too early")
	errMalformed = errors.New("the snapshot is damaged")
)

type frame struct {
	kind   byte
	length uint32
}

func (f frame) bytes() []byte { return binary.BigEndian.AppendUint32([]byte{f.kind}, f.length) }

// readVersion reads the start of a snapshot.
func readVersion(r io.Reader) (byte, error) {
	var start [len(magic) + 1]byte
	if err := readFull(r, start[:]); err != nil {
		return 0, err
	}
	if string(start[:len(magic)]) != magic {
		return 0, errors.New("this is no snapshot of hutch's")
	}
	return start[len(magic)], nil
}

// readFrame reads a frame's header. A failure frame becomes the error.
func readFrame(r io.Reader) (frame, error) {
	var header [frameHeader]byte
	if err := readFull(r, header[:]); err != nil {
		return frame{}, err
	}
	f := frame{header[0], binary.BigEndian.Uint32(header[1:])}
	switch {
	case f.kind == endFrame && f.length != 0:
		return f, errMalformed
	case f.kind != failureFrame:
		return f, nil
	}
	reason := make([]byte, min(f.length, maxFailure))
	if err := readFull(r, reason); err != nil {
		return f, err
	}
	return f, errors.New(strings.ToValidUTF8(string(reason), "?"))
}

func readFull(r io.Reader, into []byte) error {
	_, err := io.ReadFull(r, into)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return errCut
	}
	return err
}
