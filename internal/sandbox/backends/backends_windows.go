package backends

import (
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows"
)

// Open gives the back end of Windows.
func Open(helper string) sandbox.Backends { return sandbox.Backends{windows.New(helper)} }
