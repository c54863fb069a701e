//go:build unix && !linux

package spin

// yield does nothing here, where Go has no way to make that call.
func yield() {}
