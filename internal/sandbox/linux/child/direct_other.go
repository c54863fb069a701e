//go:build !linux

package child

// ForkDirectly does nothing, since only Linux has children.
func ForkDirectly() {}
