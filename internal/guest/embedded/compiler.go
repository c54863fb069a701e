package embedded

import (
	"sync"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

// Most scripts need no compiler, and shouldn't wait for its packages, net/http
// among them, to be initialised. So this package doesn't import the
// compiler. Its initialiser holds up all later ones until the guest wants it,
// and the compiler's own, which is among those, then stops them for good.

// A Compiler takes the JSON text of a request, and gives that of a bundle.
type Compiler func(request string) (string, error)

var (
	compilerWanted  = make(chan struct{})
	compilerOffered = make(chan Compiler)
)

// OfferCompiler is for the compiler's initialiser. In a guest it never returns,
// and in any other process it does nothing.
func OfferCompiler(c Compiler) {
	if reexec.Asked() == reexec.Embedded {
		compilerOffered <- c
		select {}
	}
}

var compiler = sync.OnceValue(func() Compiler {
	close(compilerWanted)
	return <-compilerOffered
})
