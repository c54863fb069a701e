//go:build unix

package testenv

import (
	"fmt"
	"os/exec"
	"syscall"
)

// SignalGroup signals the process group of a command that leads one. Until the command is waited for, no
// other group can have its number.
func SignalGroup(leader *exec.Cmd, signal syscall.Signal) error {
	if leader.Process == nil || leader.Process.Pid <= 1 || leader.ProcessState != nil {
		return fmt.Errorf("%s is not running", leader)
	}
	return syscall.Kill(-leader.Process.Pid, signal)
}
