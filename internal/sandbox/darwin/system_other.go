//go:build unix && !darwin

package darwin

import (
	"errors"
	"os"
	"path/filepath"
)

// Another Unix has neither Seatbelt nor a meter, as the probe will find.

var scratchPrefix = filepath.Join(os.TempDir(), "hutch-cell-")

func list(int64) ([]proc, error) { return nil, errors.ErrUnsupported }

func use(int) (usage, error) { return usage{}, errors.ErrUnsupported }
