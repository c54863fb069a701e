//go:build linux

package broker

// arm64 has none of the older forms of calls.

func (call) olderChange() (change, bool)   { return change{}, false }
func (call) olderOpening() (opening, bool) { return opening{}, false }
func (call) olderEdit() (edit, bool)       { return edit{}, false }
