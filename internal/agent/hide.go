//go:build linux

package agent

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// hide keeps the agent's secret from commands that have its user. On Linux it is nearly enough not to be
// dumpable. gVisor shows them such a process's environment and descriptors all the same, and the secret
// came by one of those.
func hide() error {
	wipeEnvironment()
	closeInput()
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot hide the agent's memory: %w", err)
	}
	return nil
}

// closeInput lets go of standard input, where a host that adopts the machine may write the secret again.
func closeInput() {
	if null, err := os.Open(os.DevNull); err == nil {
		_ = unix.Dup3(int(null.Fd()), unix.Stdin, 0)
		_ = null.Close()
	}
}

// wipeEnvironment blanks what /proc/PID/environ shows, which some capabilities can read on Linux too. Go
// has its own copy. The zeros are read into place, since gVisor's /proc/self/mem cannot be written.
func wipeEnvironment() {
	stat, _ := procfs.Self()
	start, size := stat.EnvStart, stat.EnvEnd-stat.EnvStart
	if start == 0 {
		start, size = findEnvironment()
	}
	zeros, err := os.Open("/dev/zero")
	if err != nil {
		return
	}
	defer func() { _ = zeros.Close() }()
	for size > 0 {
		n, _, errno := unix.Syscall(unix.SYS_READ, zeros.Fd(), uintptr(start), uintptr(size))
		if errno != 0 || n == 0 {
			return
		}
		start, size = start+int64(n), size-int64(n)
	}
}

// findEnvironment looks for it at the top of the stack, for a kernel that does not say where it is. The
// size is 0 if it is not there.
func findEnvironment() (start, size int64) {
	const above = 16 << 10 // room for the program's path, and the little else that a kernel puts there
	environment, _ := os.ReadFile("/proc/self/environ")
	mappings, _ := os.ReadFile("/proc/self/maps")
	var low, high int64
	for line := range strings.Lines(string(mappings)) {
		if strings.HasSuffix(line, " [stack]\n") {
			_, _ = fmt.Sscanf(line, "%x-%x", &low, &high)
		}
	}
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return 0, 0
	}
	defer func() { _ = memory.Close() }()
	low = max(low, high-int64(len(environment))-above)
	top := make([]byte, high-low)
	n, _ := memory.ReadAt(top, low)
	at := bytes.LastIndex(top[:n], environment)
	if at < 0 {
		return 0, 0
	}
	return low + int64(at), int64(len(environment))
}
