package drafts

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"time"

	"github.com/hutch-sandbox/hutch/internal/layer"
)

// A base has a digest only where that is cheap. Without one, a touch on the host is a conflict.
const (
	largestDigested = 16 << 20
	digestBudget    = 128 << 20 // for one walk
	digestOverhead  = 16 << 10  // what opening a file counts as
)

// judge compares the draft's file, the host's, and their base. It gives the base to keep.
func (w *walk) judge(k key, p place) (b base, changed bool, conflict string) {
	b, had := w.old[k]
	host := side{p.old, p.rel, func() (*os.File, error) { return layer.OpenRegular(p.host, p.hostName) }}
	draft := side{p.new, p.rel, func() (*os.File, error) { return p.upper.Open(p.upperName) }}
	if equal(host, draft) {
		if !had || b.flags&unknown != 0 || !b.stamps(host) {
			kept := b.flags & whole
			b = w.baseOf(host)
			b.flags |= kept
		}
		if b.digest == (digest{}) && draft.IsRegular() {
			b.twin = stampOf(draft.State)
		}
		return b, false, ""
	}
	if !had && !p.wasHidden {
		b = w.firstBase(k, host, draft)
		w.losses.note(p, draft, w.start)
	}
	switch {
	case b.flags&unknown != 0 && !host.Exists:
		return b, true, deletedInRun
	case b.flags&unknown != 0:
		return b, true, "the host changed it while a run was using the draft"
	case draft.Exists && b.describes(draft): // a copy that changed nothing
		return b, false, ""
	case b.describes(host):
		return b, true, ""
	case !host.Exists:
		return b, true, "the host has deleted it"
	case b.flags&existed == 0:
		return b, true, "the host has added it"
	}
	return b, true, "the host has changed it"
}

// firstBase gives the base of a path that the last run was the first to change.
func (w *walk) firstBase(k key, host, draft side) base {
	// A directory's times change with its names, and those have bases of their own.
	if !host.Exists || host.Ctime <= w.start || host.IsDir() && !draft.IsDir() {
		return w.baseOf(host)
	}
	if index := w.indexes[k.layer]; index != nil && k.rel == gitIndex {
		if b, ok := baseOfHeld(index, w.start); ok {
			return b
		}
	}
	return base{flags: unknown}
}

func (w *walk) baseOf(host side) base {
	if !host.Exists {
		return base{}
	}
	b := base{flags: existed, mode: host.Mode, stamp: stampOf(host.State)}
	cost := host.Size + digestOverhead
	if host.IsLink() || host.isIndex() {
		b.digest = host.digest()
	} else if host.IsRegular() && host.Size <= largestDigested && cost <= w.budget {
		w.budget -= cost
		b.digest = host.digest()
	}
	return b
}

// stamps says whether the host's file is the very one of the base, untouched.
func (b base) stamps(host side) bool {
	if !host.Exists || b.flags&existed == 0 {
		return host.Exists == (b.flags&existed != 0)
	}
	return b.mode == host.Mode && (host.IsDir() || b.stamp == stampOf(host.State))
}

// describes says whether a file is as the base was.
func (b base) describes(s side) bool {
	if !s.IsRegular() && !s.IsLink() || b.flags&existed == 0 || b.mode != s.Mode {
		return s.Exists == (b.flags&existed != 0) && b.mode == s.Mode
	}
	now := stampOf(s.State)
	if b.digest == (digest{}) {
		return now == b.stamp || now == b.twin
	}
	// Where the clock is coarse, a file that was just written can change again and keep its stamp.
	if now == b.stamp && time.Since(time.Unix(0, now.ctime)) > time.Second {
		return true
	}
	return (s.Size == b.stamp.size || s.isIndex()) && s.digest() == b.digest
}

// side is the host's file at a path, or the draft's.
type side struct {
	State
	rel  string
	open func() (*os.File, error)
}

// digest is zero if the file cannot be read.
func (s side) digest() (sum digest) {
	if s.IsLink() {
		return sha256.Sum256([]byte(s.Target))
	}
	file, err := s.open()
	if err != nil {
		return sum
	}
	defer func() { _ = file.Close() }()
	if s.isIndex() {
		return indexDigest(file, s.Size)
	}
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, io.LimitReader(file, s.Size+1), make([]byte, min(s.Size+1, 64<<10))); err != nil {
		return sum
	}
	return digest(hash.Sum(nil))
}

// equal compares types, modes and content. It reads no more than the host's file holds, however large the draft's is.
func equal(host, draft side) bool {
	switch {
	case host.Exists != draft.Exists || host.Mode != draft.Mode || host.Target != draft.Target:
		return false
	case !host.IsRegular():
		return true
	case host.isIndex() && draft.isIndex():
		sum := host.digest()
		return sum != digest{} && sum == draft.digest()
	case host.Size != draft.Size:
		return false
	}
	a, err := host.open()
	if err != nil {
		return host.Mtime == draft.Mtime // as a copy keeps it
	}
	defer func() { _ = a.Close() }()
	b, err := draft.open()
	if err != nil {
		return false
	}
	defer func() { _ = b.Close() }()
	return sameContent(a, b, host.Size)
}

func sameContent(a, b io.Reader, size int64) bool {
	left, right := make([]byte, min(size+1, 64<<10)), make([]byte, min(size+1, 64<<10))
	for {
		n, err := io.ReadFull(a, left)
		m, _ := io.ReadFull(b, right)
		if !bytes.Equal(left[:n], right[:m]) {
			return false
		} else if err != nil {
			return err == io.EOF || err == io.ErrUnexpectedEOF
		}
	}
}
