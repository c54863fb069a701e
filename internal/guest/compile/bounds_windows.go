package compile

import (
	"os"

	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/handover"
)

// Windows lets the compiler read every file, so it keeps to the grants by itself.
const selfBounded = true

func mayName(name string) bool { return handover.MayName(name) }

func open(name string) (*os.File, error) { return handover.Open(name) }
