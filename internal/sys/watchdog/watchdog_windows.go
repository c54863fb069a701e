package watchdog

import "syscall"

func ownSession() *syscall.SysProcAttr { return nil }
func ownGroup() *syscall.SysProcAttr   { return nil }
