//go:build linux

package cgroup

import (
	"math"
	"os"
	"strconv"
	"strings"
	"time"
)

// Memory gives the bytes that the group holds, without the cache of files that nothing has used lately.
func (g *Group) Memory() int64 {
	return workingSet(func(file string) string { return g.read(memory, file) })
}

func workingSet(read func(file string) string) int64 {
	stat := read("memory.stat")
	if current := read("memory.current"); current != "" {
		return max(valueAfter(current, "")-valueAfter(stat, "inactive_file "), 0)
	}
	return max(valueAfter(read("memory.usage_in_bytes"), "")-valueAfter(stat, "total_inactive_file "), 0)
}

// Mounted is a folder such as /sys/fs/cgroup, where a container sees its own cgroup, of either version. What it
// does not tell is 0.
type Mounted string

func (m Mounted) read(controller, file string) string {
	text, err := os.ReadFile(string(m) + "/" + file)
	if err != nil {
		text, _ = os.ReadFile(string(m) + "/" + controller + "/" + file)
	}
	return string(text)
}

// CPU gives the processor time used so far.
func (m Mounted) CPU() time.Duration {
	if used := valueAfter(m.read("cpu", "cpu.stat"), "usage_usec "); used > 0 {
		return time.Duration(used) * time.Microsecond
	}
	return time.Duration(valueAfter(m.read("cpuacct", "cpuacct.usage"), ""))
}

// Processors gives the quota of processor time, rounded up to whole processors.
func (m Mounted) Processors() int {
	fields := strings.Fields(m.read("cpu", "cpu.max") + m.read("cpu", "cpu.cfs_quota_us") + m.read("cpu", "cpu.cfs_period_us"))
	if len(fields) != 2 {
		return 0
	}
	quota, _ := strconv.ParseFloat(fields[0], 64)
	period, _ := strconv.ParseFloat(fields[1], 64)
	if quota <= 0 || period <= 0 {
		return 0
	}
	return int(math.Ceil(quota / period))
}

// Memory is as for a [Group].
func (m Mounted) Memory() int64 {
	return workingSet(func(file string) string { return m.read("memory", file) })
}

// MemoryLimit gives the limit in bytes.
func (m Mounted) MemoryLimit() int64 {
	return valueAfter(m.read("memory", "memory.max")+m.read("memory", "memory.limit_in_bytes"), "")
}
