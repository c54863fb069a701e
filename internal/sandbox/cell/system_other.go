//go:build unix && !darwin

package cell

import (
	"errors"
	"os"
	"path/filepath"
)

// native has neither Seatbelt nor a meter, as the probe will find. Linux has package jail.
var native = system{
	sandboxExec: "/usr/bin/sandbox-exec",
	scratch:     filepath.Join(os.TempDir(), "hutch-cell-"),
	list:        func(int64) ([]proc, error) { return nil, errors.ErrUnsupported },
	use:         func(int) (usage, error) { return usage{}, errors.ErrUnsupported },
}
