//go:build unix && !linux

package survey

import "golang.org/x/sys/unix"

func plainLeaf(string) (*unix.Stat_t, bool) { return nil, false }
