//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

// sizeChanges gives a channel that has a value whenever the terminal's size may have changed.
func sizeChanges() <-chan os.Signal {
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGWINCH)
	return changed
}
