package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// roomyHeap is the size up to which the heap may double between collections, as is Go's way. Beyond it the heap
// grows by a quarter, or garbage would take as much again as the tenants' budgets.
const roomyHeap = 128 << 20

// paceCollector sets the runtime's soft limit now and after each collection, unless the operator has tuned it.
// A fixed limit would have a server that really needs more collect without pause.
func paceCollector() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	used := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(used)
	debug.SetMemoryLimit(max(roomyHeap, int64(used[0].Value.Uint64()+used[1].Value.Uint64())*5/4))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
