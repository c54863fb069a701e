//go:build (linux || darwin || windows) && (amd64 || arm64) && !race

package embedded

// maxSlots is about how deeply a script may recurse.
const maxSlots = 10_000
