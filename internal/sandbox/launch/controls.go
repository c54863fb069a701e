package launch

import "time"

// Controls act on a machine's Session as a whole.
type Controls interface {
	Meter
	// Restrict replaces the rules of the network, within the Session's policy. See egress.Filter.Restrict.
	Restrict(allow, deny []string) error
}

// A Meter is a sandbox that can tell what it uses, without judging that by its limits.
type Meter interface {
	// CPU gives the processor time used so far. It is cheap.
	CPU() time.Duration
	// Memory gives the bytes in use, without the cache of files that the kernel can drop.
	Memory() int64
	// Disk gives the bytes that scratch space holds, and can hold. It may have to walk the files.
	Disk() (used, total int64)
}
