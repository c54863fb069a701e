//go:build !linux

package entrypoint

import "errors"

var errLinux = errors.New("this runs only in a Linux container")

// Enter fails, on this system.
func (Entry) Enter([]string) error { return errLinux }

// Serve fails, on this system.
func (Gate) Serve() error { return errLinux }
