//go:build !linux

package stdio

func newBlock() block { return heapBlock() }
