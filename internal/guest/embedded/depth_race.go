//go:build (linux || darwin || windows) && (amd64 || arm64) && race

package embedded

// The race detector shadows the stack several times over, so with more slots
// endless recursion would reach the default limit on memory first.
const maxSlots = 5_500
