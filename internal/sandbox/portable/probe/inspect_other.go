//go:build unix && !darwin

package probe

import (
	"strconv"
	"syscall"
)

func inspect(pid int) error { return open("/proc/"+strconv.Itoa(pid)+"/environ", syscall.O_RDONLY) }
