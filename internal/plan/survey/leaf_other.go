//go:build unix && !linux

package survey

func plainLeaf(string) bool { return false }
