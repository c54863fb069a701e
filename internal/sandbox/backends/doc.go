// Package backends registers the kinds of sandbox. Each system's Open lists its own, the best first, and takes
// the binary that plays the roles, which is this program if it is empty.
package backends
