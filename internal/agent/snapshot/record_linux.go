package snapshot

import (
	"encoding/binary"
	"math"
	"strings"

	"golang.org/x/sys/unix"
)

// The kinds of record. They describe a walk, so each names one entry of the directory that was entered last, and none
// has a path.
const (
	treeRecord    = 't' // enters a [Tree]
	dirRecord     = 'd' // enters a directory, and keeps what the image has in it
	opaqueRecord  = 'o' // enters a directory that has nothing of the image's
	leaveRecord   = 'u' // leaves a tree or a directory
	fileRecord    = 'f' // its content is in data, or in the data frames that follow; the rest of its size is holes
	symlinkRecord = 's' // to data
	fifoRecord    = 'p'
	linkRecord    = 'h' // another name for the earlier record of this tree that has the same link
	removedRecord = 'x' // a name that the image has, and the machine does not
	xattrRecord   = 'a' // an attribute of the file or directory just before it, with its value in data
)

const (
	maxDepth   = 4096      // directories within one another; each holds a descriptor
	maxData    = 64 << 10  // of one record, which is Linux's limit for an attribute
	maxRecords = 256 << 10 // bytes of one frame of them

	// offsetSize is the length of the big-endian position in its file with which a data frame begins.
	offsetSize = 8
)

// A record is stored as its fields in order: a byte, varints, and then name and data, each after its length as a varint.
type record struct {
	kind               byte
	mode               int64 // the permissions
	accessed, modified instant
	size               int64
	link               int64 // not 0 if the file has several names
	name               string
	data               []byte
}

type instant struct{ seconds, nanoseconds int64 }

func (t instant) timespec() unix.Timespec { return unix.Timespec{Sec: t.seconds, Nsec: t.nanoseconds} }

func (r *record) numbers() [7]*int64 {
	return [...]*int64{&r.mode, &r.accessed.seconds, &r.accessed.nanoseconds, &r.modified.seconds, &r.modified.nanoseconds, &r.size, &r.link}
}

func (r *record) appendTo(b []byte) []byte {
	b = append(b, r.kind)
	for _, number := range r.numbers() {
		b = binary.AppendVarint(b, *number)
	}
	b = append(binary.AppendVarint(b, int64(len(r.name))), r.name...)
	return append(binary.AppendVarint(b, int64(len(r.data))), r.data...)
}

// parseRecord takes the first record of b, which is not empty. Its data is part of b.
func parseRecord(b []byte) (r record, rest []byte, err error) {
	r.kind, rest = b[0], b[1:]
	number := func() int64 {
		value, length := binary.Varint(rest)
		if length <= 0 {
			err = errMalformed
			return 0
		}
		rest = rest[length:]
		return value
	}
	bytes := func() (field []byte) {
		if length := number(); within(length, int64(len(rest))) {
			field, rest = rest[:length], rest[length:]
		} else {
			err = errMalformed
		}
		return field
	}
	for _, field := range r.numbers() {
		*field = number()
	}
	r.name = string(bytes())
	r.data = bytes()
	if !r.valid() {
		err = errMalformed
	}
	return r, rest, err
}

func (r *record) valid() bool {
	switch {
	case !within(r.mode, 0o7777), !within(r.size, math.MaxInt64), !within(r.link, math.MaxInt64):
		return false
	case !within(r.accessed.nanoseconds, 1e9-1), !within(r.modified.nanoseconds, 1e9-1):
		return false
	case r.kind == leaveRecord:
		return true
	case r.kind == xattrRecord:
		return strings.HasPrefix(r.name, userXattrs)
	}
	return r.name != "" && r.name != "." && r.name != ".." && len(r.name) <= unix.NAME_MAX && !strings.ContainsAny(r.name, "/\x00")
}

func within(value, most int64) bool { return 0 <= value && value <= most }
