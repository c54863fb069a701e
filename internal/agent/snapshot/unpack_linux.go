package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sys/unix"
)

// unpack reads a snapshot that anyone may have written. room is what the metered trees may take.
func unpack(in io.Reader, files Files, room int64) error {
	if found, err := readVersion(in); err != nil {
		return err
	} else if found != version {
		return fmt.Errorf("the snapshot has format %d, and this release reads format %d; upgrade hutch", found, version)
	}
	u := &unpacker{in: in, buffer: make([]byte, maxRecords), builder: builder{trees: files.Trees, room: room}}
	u.spool = files.Spool
	defer u.abandon()
	defer u.pipe.close()
	err := u.frames()
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return fmt.Errorf("they do not fit in its scratch space, so give it a higher limits.scratch: %w", err)
	}
	return err
}

type unpacker struct {
	in     io.Reader
	buffer []byte
	pipe   pipe
	builder
}

func (u *unpacker) frames() error {
	for {
		f, err := readFrame(u.in)
		switch {
		case err != nil:
		case f.kind == endFrame && len(u.levels) == 0:
			return nil
		case f.kind == recordsFrame && f.length <= maxRecords:
			err = u.records(u.buffer[:f.length])
		case f.kind == dataFrame && f.length > offsetSize:
			err = u.locate(u.data(int64(f.length) - offsetSize))
		default:
			err = errMalformed
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) records(rest []byte) error {
	err := readFull(u.in, rest)
	for err == nil && len(rest) > 0 {
		var r record
		if r, rest, err = parseRecord(rest); err == nil {
			err = u.locate(u.apply(r))
		}
	}
	return err
}

func (u *unpacker) data(length int64) error {
	if err := readFull(u.in, u.buffer[:offsetSize]); err != nil {
		return err
	}
	offset := int64(binary.BigEndian.Uint64(u.buffer))
	if err := u.claimExtent(offset, length); err != nil {
		return err
	}
	done, err := u.pipe.toFile(u.file.fd, offset, u.in, length)
	for ; err == nil && done < length; done += maxRecords {
		part := u.buffer[:min(length-done, maxRecords)]
		if err = readFull(u.in, part); err == nil {
			err = writeAt(u.file.fd, part, offset+done)
		}
	}
	return err
}

func writeAt(fd int, data []byte, offset int64) error {
	for len(data) > 0 {
		n, err := unix.Pwrite(fd, data, offset)
		if err != nil {
			return err
		}
		data, offset = data[n:], offset+int64(n)
	}
	return nil
}
