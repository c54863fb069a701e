package testenv

import (
	"fmt"
	"os"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// Signal signals this process or one beneath it, and refuses any other number.
func Signal(pid int, signal os.Signal) error {
	return signalIf(pid, signal, func() bool { return isOwn(pid) })
}

// SignalOrphan signals a process that may have outlived its parent, provided that its command line is argv.
// That must hold something which no stranger's does, such as a random id.
func SignalOrphan(pid int, signal os.Signal, argv ...string) error {
	return signalIf(pid, signal, func() bool { return len(argv) > 1 && Runs(pid, argv...) })
}

func signalIf(pid int, signal os.Signal, own func() bool) error {
	if pid <= 0 {
		return fmt.Errorf("%d is not the id of one process", pid)
	}
	process, err := os.FindProcess(pid) // a pidfd, so that the signal misses whoever gets the number next
	if err != nil {
		return err
	}
	defer func() { _ = process.Release() }()
	if !own() {
		return fmt.Errorf("process %d is gone, or is not the test's own", pid)
	}
	return process.Signal(signal)
}

func isOwn(pid int) bool {
	for pid != os.Getpid() {
		stat, ok := procfs.StatOf(pid)
		if !ok {
			return false
		}
		pid = stat.Parent
	}
	return true
}
