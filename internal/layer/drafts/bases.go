package drafts

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
)

const basesFile = "bases"

// bases says, for each path that a draft covers, what the host had there when the draft first did.
type bases map[key]base

type key struct {
	layer int
	rel   string
}

type digest [sha256.Size]byte

// stamp changes whenever a file does.
type stamp struct {
	inode              uint64
	size, mtime, ctime int64
}

func stampOf(s State) stamp { return stamp{s.Inode, s.Size, s.Mtime, s.Ctime} }

// base is what the host had. Its zero value is no file.
type base struct {
	flags  flags
	mode   fs.FileMode
	stamp  stamp
	digest digest // of the content or the link's target; zero if that was too costly
	twin   stamp  // without a digest: of the draft's file, when that was seen to be equal
}

type flags uint8

const (
	existed flags = 1 << iota
	unknown       // the host changed the file during the run, so the guest may have seen another
	whole         // the draft hid the host's directory, and all that was in it has a base
	spare         // the draft's file is a copy of the base, and the guest would lose nothing without it
)

// encode gives the file's content. It is binary, since names need not be text and there may be a million.
//
// Each record is the layer and the length of the path as varints, the path, and a byte of flags. If the file existed,
// its mode, stamp and twin follow as varints, and then its digest.
func (all bases) encode() (text []byte) {
	for k, b := range all {
		text = binary.AppendVarint(binary.AppendVarint(text, int64(k.layer)), int64(len(k.rel)))
		text = append(append(text, k.rel...), byte(b.flags))
		if b.flags&existed == 0 {
			continue
		}
		text = binary.AppendVarint(text, int64(b.mode))
		for _, s := range []stamp{b.stamp, b.twin} {
			for _, n := range []int64{int64(s.inode), s.size, s.mtime, s.ctime} {
				text = binary.AppendVarint(text, n)
			}
		}
		text = append(text, b.digest[:]...)
	}
	return text
}

func decodeBases(text []byte) (bases, error) {
	all, rest, cut := bases{}, bytes.NewBuffer(text), false
	number := func() int64 {
		n, err := binary.ReadVarint(rest)
		cut = cut || err != nil
		return n
	}
	take := func(n int64) []byte {
		if n < 0 || n > int64(rest.Len()) {
			cut = true
			return []byte{0}
		}
		return rest.Next(int(n))
	}
	for rest.Len() > 0 && !cut {
		k := key{layer: int(number())}
		k.rel = string(take(number()))
		b := base{flags: flags(take(1)[0])}
		if b.flags&existed != 0 {
			b.mode = fs.FileMode(number())
			b.stamp = stamp{uint64(number()), number(), number(), number()}
			b.twin = stamp{uint64(number()), number(), number(), number()}
			copy(b.digest[:], take(sha256.Size))
		}
		all[k] = b
	}
	if cut {
		return nil, errors.New("it is cut short")
	}
	return all, nil
}
