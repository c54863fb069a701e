// Package disk tells how full a file system is.
package disk

// Space is in bytes. Free is what an ordinary user may still take.
type Space struct{ Size, Free int64 }
