//go:build linux

package broker

// arm64 has none of the older forms of calls.
func (c call) olderChange() (change, bool) { return change{}, false }
