//go:build !linux

package puppet

// ForkDirectly does nothing, since only Linux has puppets.
func ForkDirectly() {}
