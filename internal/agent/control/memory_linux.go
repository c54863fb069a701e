package control

import "golang.org/x/sys/unix"

// MemoryTotal gives the most memory that a machine with that limit can have. A limit that is not positive is none.
func MemoryTotal(limit int64) int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // it fails only for a bad address
	host := int64(info.Totalram) * int64(info.Unit)
	if limit <= 0 {
		return host
	}
	return min(limit, host)
}
