//go:build !windows

package compile

import "os"

// The sandbox decides what can be read.
const selfBounded = false

func mayName(string) bool { return true }

func open(name string) (*os.File, error) { return os.Open(name) }
