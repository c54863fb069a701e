// Package unpack turns the tar file of an image's layer into a lower directory for overlayfs, and an upper directory
// back into such a file. A stranger made both.
//
// Every name is resolved here, one component at a time, in the view that the layers so far would give as a root. The
// kernel is never asked to follow a link, so nothing can be read or written outside them.
//
// A guest has one id, so the caller owns every file, and may read and write it. Set-uid and set-gid bits, attributes,
// devices and FIFOs are left out.
package unpack

import (
	"errors"
	"fmt"
)

// The limits of a name, once its links are resolved.
const (
	maxDepth = 256
	maxPath  = 4000 // bytes
	maxLinks = 40   // as in Linux
	maxSteps = 1024 // components, with those of the links' targets
)

// The names by which a tar file removes what the layers beneath it have.
const (
	whiteoutPrefix = ".wh."
	metaPrefix     = ".wh..wh."
	opaqueMark     = ".wh..wh..opq"
)

// Size is what a layer holds, or the most that it may.
type Size struct {
	Bytes int64 `json:"bytes"` // with the holes of sparse files
	Files int64 `json:"files"` // of every type
}

// The errors of a layer that passes its limit.
var (
	ErrBytes = errors.New("too many bytes")
	ErrFiles = errors.New("too many files")
)

func errTooDeep() error {
	return fmt.Errorf("a path may have at most %d bytes and %d directories", maxPath, maxDepth)
}

// meter counts files against a limit.
type meter struct{ used, limit Size }

func (m *meter) add(bytes int64) error {
	switch {
	case bytes > m.limit.Bytes-m.used.Bytes:
		return ErrBytes
	case m.used.Files >= m.limit.Files:
		return ErrFiles
	}
	m.used.Bytes += bytes
	m.used.Files++
	return nil
}

// Stream gives the longest tar file that a layer within the limit needs.
func (s Size) Stream() int64 {
	const headers, padding = 2 << 10, 1 << 20
	return s.Bytes + s.Files*headers + padding
}
