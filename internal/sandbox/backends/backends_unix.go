//go:build unix && !linux

package backends

import (
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/darwin"
)

// Open gives the back end of macOS. On another Unix its probe finds that nothing is enforced.
func Open(helper string) sandbox.Backends { return sandbox.Backends{darwin.New(helper)} }
