// Package gitindex reads the names and objects in git's index, versions 2 to 4. Git itself is not run on the host,
// since a repository's configuration could have it run a guest's code.
package gitindex

import (
	"encoding/binary"
	"errors"
	"strings"
)

// The sizes of an object's id.
const (
	SHA1   = 20
	SHA256 = 32
)

// Errors of [Read].
var (
	ErrMalformed = errors.New("the index is malformed")
	ErrSplit     = errors.New("the index is split")
)

const (
	statSize     = 40
	modeAt       = 24
	flagsSize    = 2
	hasMore      = 0x40 // in the first byte of the flags: further ones follow
	skipWorktree = 0x40 // in the first byte of those
	longestName  = 4096
)

// Entry is a file that git tracks.
type Entry struct {
	Name    []byte // valid until the next entry
	ID      string // in binary
	Skipped bool   // git does not look at the file in the work tree
	Mode    uint32
	Flags   uint32 // as stored, without the name's length: the stage of a merge, intent to add, and the like
}

// Read calls visit for each entry of an index whose ids have idSize bytes.
func Read(index string, idSize int, visit func(Entry)) error {
	const headerSize = 12
	if len(index) < headerSize+idSize || index[:4] != "DIRC" {
		return ErrMalformed
	}
	version, count := number(index[4:8]), number(index[8:12])
	if version < 2 || version > 4 {
		return ErrMalformed
	}
	rest := index[headerSize : len(index)-idSize]
	var name []byte
	for range count {
		fixed := statSize + idSize + flagsSize
		if len(rest) < fixed+flagsSize {
			return ErrMalformed
		}
		entry := Entry{ID: rest[statSize : statSize+idSize], Mode: number(rest[modeAt : modeAt+4])}
		entry.Flags = uint32(rest[fixed-flagsSize]&0xf0) << 24
		if rest[fixed-flagsSize]&hasMore != 0 {
			entry.Skipped = rest[fixed]&skipWorktree != 0
			entry.Flags |= uint32(rest[fixed]) << 8
			fixed += flagsSize
		}
		rest = rest[fixed:]
		dropped := len(name)
		if version == 4 { // a name begins as the one before it does
			dropped, rest = offset(rest)
		}
		end := strings.IndexByte(rest, 0)
		if end < 0 || dropped > len(name) || len(name)-dropped+end > longestName {
			return ErrMalformed
		}
		name = append(name[:len(name)-dropped], rest[:end]...)
		size := end + 1
		if version < 4 { // the entry is padded to a multiple of 8
			size = (fixed+end+8)&^7 - fixed
		}
		if size > len(rest) {
			return ErrMalformed
		}
		entry.Name, rest = name, rest[size:]
		visit(entry)
	}
	return checkExtensions(rest)
}

func checkExtensions(rest string) error {
	for rest != "" {
		switch {
		case len(rest) < 8 || uint64(number(rest[4:8])) > uint64(len(rest)-8):
			return ErrMalformed
		case rest[:4] == "link":
			return ErrSplit
		}
		rest = rest[8+int(number(rest[4:8])):]
	}
	return nil
}

func number(text string) uint32 { return binary.BigEndian.Uint32([]byte(text)) }

// offset reads git's number of variable length, in which each further byte adds one.
func offset(text string) (value int, rest string) {
	for i := 0; i < len(text) && value <= longestName; i++ {
		value = value<<7 | int(text[i]&0x7f)
		if text[i]&0x80 == 0 {
			return value, text[i+1:]
		}
		value++
	}
	return longestName + 1, ""
}
