//go:build !((linux || darwin) && (amd64 || arm64))

package embedded

// Available reports whether this platform has the embedded guest.
const Available = false
