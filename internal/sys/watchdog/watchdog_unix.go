//go:build unix

package watchdog

import "syscall"

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// OwnGroup makes a process lead a new group, such as one for [Watchdog.Watch].
func OwnGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
