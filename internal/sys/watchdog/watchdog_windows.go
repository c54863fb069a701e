package watchdog

import "syscall"

func ownSession() *syscall.SysProcAttr { return nil }

// OwnGroup asks for nothing, since Windows has no such groups.
func OwnGroup() *syscall.SysProcAttr { return nil }
