package main

import "time"

// sizeChanges gives a channel that has a value whenever the terminal's size may have changed. Windows has no signal for that.
func sizeChanges() <-chan time.Time { return time.Tick(250 * time.Millisecond) }
