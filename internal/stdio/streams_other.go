//go:build !linux

package stdio

import "os"

// isTerminal is false, since only on Linux does a guest get a pty. Here a terminal is relayed by pipes.
func isTerminal(any) bool { return false }

func isNull(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && file != nil && file.Name() == os.DevNull
}

// Suspend does nothing: a process that is stopped would enforce no limit.
func Suspend(int) {}
