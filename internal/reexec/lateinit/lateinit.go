// Package lateinit holds the initialisers that package postpone has put off, until an image is pulled or loaded.
// Only the CLI imports postpone. In a library host there are none.
package lateinit

import "sync"

var (
	postponed []func()
	once      sync.Once
)

// Add is for an initialiser. It leaves another to [Run].
func Add(initialiser func()) { postponed = append(postponed, initialiser) }

// Run runs what was postponed, once. Call it before any use of the libraries for registries and zstd.
func Run() {
	once.Do(func() {
		for _, initialiser := range postponed {
			initialiser()
		}
	})
}
