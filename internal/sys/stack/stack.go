// Package stack enlarges a goroutine's stack in one step, while it is shallow. Go would otherwise double
// it several times, and each time read the tables of every function that is running: in a process that has
// just started, those are page faults.
//
// Importing it does that for the main goroutine. Having no imports, it is among the first to be initialised.
package stack

func init() { Grow() }

// Grow makes the calling goroutine's stack at least 64 KiB.
func Grow() { fill(0) }

//go:noinline
func fill(i int) byte {
	var room [40 << 10]byte
	return room[i]
}
