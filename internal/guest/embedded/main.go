//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"os"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/hutch-sandbox/hutch/internal/guest/js"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/sys/stack"
)

// Available reports whether this platform has the embedded guest.
const Available = true

func init() {
	if reexec.Asked() != reexec.Embedded {
		return
	}
	if len(os.Args) != 3 {
		reexec.Refuse(reexec.Reserved)
	}
	go func() {
		stack.Grow() // the engine's frames are large
		reexec.Refuse("the runtime failed: " + serve(os.Args[2]).Error())
	}()
	<-compilerWanted
}

const mib = 1 << 20

// serve runs the guest, which ends by exiting. It returns only if that breaks.
func serve(memoryArg string) error {
	memory, err := strconv.ParseUint(memoryArg, 10, 63)
	if err != nil {
		return err
	}
	// A call takes a slot, and about 3 KiB of Go's stack. With room for it,
	// scripts may recurse about as deeply as on Node.
	heap, slots := uint64(0), uint64(maxSlots)
	if memory > 0 {
		// The rest is for Go, and for what the allocator holds but hasn't handed out.
		heap = max(memory*7/8, 24*mib) - 16*mib
		slots = min(max(memory/(16<<10), 1000), slots)
		debug.SetMemoryLimit(int64(memory * 3 / 4)) // the collector would otherwise let esbuild's heap double
	}
	debug.SetMaxStack(256 * mib) // esbuild recurses as deeply as its input nests

	h := &host{memory: memory}
	if err := h.input.open(); err != nil {
		return err
	}
	if os.Getenv(wire.RehearseVar) != "" {
		// Most of the time of a first compilation goes to what every later one reuses.
		_, _ = compiler()(`{"source":"export default 1 as number","file":"a.ts","dir":"/"}`)
		_ = os.Unsetenv(wire.RehearseVar)
	}

	h.engine = newEngine(heap, slots)
	h.outOfMemory = h.reportOutOfMemory
	main, err := h.module(js.EmbeddedMain)
	if err != nil {
		return err
	}
	return h.start(main, slices.Concat(h.natives(), h.fetchNatives(), h.compiledNatives()))
}
