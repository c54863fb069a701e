// Package postpone is imported for its effect: it leaves the initialisers of the libraries for registries and zstd to
// [lateinit.Run]. They compile regular expressions and fill tables, which would add 0.9 ms to every start of the CLI.
//
// The linker gives each package a record of its initialisers, and the runtime passes over a record that is marked as
// done. Marking one is sound only in a program where nothing else uses that package, and where go.mod decides its
// version. So only the CLI imports this package, and a library host links to no record by name.
//
// The package imports less than they do, and its path sorts before theirs, so Go initialises it first.
package postpone

import (
	"unsafe"

	"github.com/hutch-sandbox/hutch/internal/reexec/lateinit"
)

// A task is the runtime's record of one package's initialisers. Their addresses follow it.
type task struct{ state, count uint32 }

// The states of a task.
const (
	waiting = 0
	done    = 2
)

//go:linkname digests github.com/opencontainers/go-digest..inittask
var digests task

//go:linkname references oras.land/oras-go/v2/registry..inittask
var references task

//go:linkname snappy github.com/klauspost/compress/internal/snapref..inittask
var snappy task

//go:linkname zstd github.com/klauspost/compress/zstd..inittask
var zstd task

// init leaves alone a record that has run, or that does not look as expected.
func init() {
	for _, t := range []*task{&digests, &references, &snappy, &zstd} { // each after those that it imports
		if t.state == waiting && t.count > 0 && t.count < 8 {
			t.state = done
			lateinit.Add(t.run)
		}
	}
}

func (t *task) run() {
	first := unsafe.Add(unsafe.Pointer(t), unsafe.Sizeof(*t))
	for i := range uintptr(t.count) {
		entry := unsafe.Add(first, i*unsafe.Sizeof(i)) // a func value points to its code's address
		(*(*func())(unsafe.Pointer(&entry)))()
	}
}
