//go:build linux

package local

import (
	"runtime"
	"runtime/debug"
)

// mostProcessors bounds a keeper's GOMAXPROCS. Each processor costs memory, and a host has hundreds of keepers.
const mostProcessors = 4

// heapTrimmer returns a keeper's garbage to the system once it has become idle. Go would keep several MiB for good.
type heapTrimmer struct {
	seen, trimmed uint64 // bytes allocated by the last look, and by the last trim
}

// look says whether the keeper is idle, and trims the heap if so.
func (h *heapTrimmer) look() (idle bool) {
	const little, worthwhile = 64 << 10, 256 << 10
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	idle, h.seen = stats.TotalAlloc-h.seen < little, stats.TotalAlloc
	if idle && h.seen-h.trimmed > worthwhile {
		runtime.GC() // pools let go of their buffers only at the second collection
		debug.FreeOSMemory()
		h.trimmed = h.seen
	}
	return idle
}
