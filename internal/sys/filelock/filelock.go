// Package filelock takes exclusive locks that end with the process that holds them.
package filelock

import (
	"errors"
	"os"
)

// ErrHeld says that another open file has the lock.
var ErrHeld = errors.New("the lock is held")

// Try locks file without waiting. Closing the file gives the lock up.
func Try(file *os.File) error { return try(file.Fd()) }

// Release gives the lock up at once, even if a child process has a copy of the descriptor.
func Release(file *os.File) { release(file.Fd()) }
