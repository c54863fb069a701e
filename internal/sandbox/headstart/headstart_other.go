//go:build !linux

// Package headstart begins a sandbox early on Linux, and does nothing here.
package headstart

// Undo has nothing to remove.
func Undo() {}
