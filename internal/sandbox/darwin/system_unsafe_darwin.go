package darwin

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/darwin/seatbelt"
)

const scratchPrefix = seatbelt.ScratchPrefix

func list(since int64) (table []proc, err error) {
	const zombie = 5 // SZOMB
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	for i := range rows {
		row := &rows[i]
		p := proc{pid: int(row.Proc.P_pid), parent: int(row.Eproc.Ppid), began: row.Proc.P_starttime.Nano(), zombie: row.Proc.P_stat == zombie}
		if p.began >= since-int64(time.Hour) { // the clock may have been set back
			p.session, _ = unix.Getsid(p.pid)
			table = append(table, p)
		}
	}
	return table, nil
}

// ticksPerSecond is the unit of the times that the kernel gives, which are nanoseconds only on Intel.
var ticksPerSecond = sync.OnceValues(func() (uint64, error) { return unix.SysctlUint64("hw.tbfrequency") })

// use asks what libproc's proc_pid_rusage and proc_pidinfo do, which cannot be called without cgo.
func use(pid int) (usage, error) {
	const callPIDInfo, flavorTaskInfo, callPIDRusage, flavorRusageV2 = 2, 4, 9, 2
	var rusage struct { // rusage_info_v2
		_                      [16]byte
		user, system           uint64
		_                      [5]uint64
		footprint              uint64 // what Activity Monitor shows: with compressed memory, without clean files
		_                      [2]uint64
		childUser, childSystem uint64
		_                      [6]uint64
	}
	var task struct { // proc_taskinfo
		_       [6]uint64
		_       [9]int32
		threads int32
		_       [2]int32
	}
	frequency, err := ticksPerSecond()
	if err != nil {
		return usage{}, fmt.Errorf("read hw.tbfrequency: %w", err)
	}
	if _, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, callPIDRusage, uintptr(pid), flavorRusageV2, 0, uintptr(unsafe.Pointer(&rusage)), 0); errno != 0 {
		return usage{}, fmt.Errorf("proc_pid_rusage: %w", errno)
	}
	duration := func(ticks uint64) time.Duration { return time.Duration(float64(ticks) / float64(frequency) * 1e9) }
	used := usage{cpu: duration(rusage.user + rusage.system), reapedCPU: duration(rusage.childUser + rusage.childSystem)}
	if _, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, callPIDInfo, uintptr(pid), flavorTaskInfo, 0, uintptr(unsafe.Pointer(&task)), unsafe.Sizeof(task)); errno != syscall.ESRCH { // a zombie has no task
		used.memory, used.threads = int64(rusage.footprint), max(1, int(task.threads))
	}
	return used, nil
}
