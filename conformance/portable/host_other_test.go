//go:build !windows

package portable

const wine = false
