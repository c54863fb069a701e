//go:build !((linux || darwin || windows) && (amd64 || arm64))

package embedded

// Available reports whether this platform has the embedded guest.
const Available = false
