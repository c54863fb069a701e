package images

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/layer/unpack"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// SizeVariable names another limit for the bytes in an image's layers.
const SizeVariable = "HUTCH_IMAGE_SIZE"

const (
	defaultSize = 32 << 30
	largestSize = 1 << 50 // stands for "unlimited", and leaves room for sums
	maxFiles    = 2_000_000
)

// Limit gives the most that all the layers of one image may hold.
func Limit() (unpack.Size, error) {
	limit := unpack.Size{Bytes: defaultSize, Files: maxFiles}
	if text := os.Getenv(SizeVariable); text != "" {
		size, err := units.ParseSize(text)
		if err != nil {
			return limit, fmt.Errorf("%s: %w", SizeVariable, err)
		}
		if size == units.Unlimited {
			size = largestSize
		}
		limit.Bytes = min(size, largestSize)
	}
	return limit, nil
}

// Explain words the errors of passing that limit, and of a full disk. It gives others as they are.
func Explain(err error, limit unpack.Size) error {
	switch {
	case errors.Is(err, unpack.ErrBytes):
		return advice.Remarkf("", "it is larger than %s", units.FormatSize(limit.Bytes)).
			With(advice.Do("if you trust it, set " + SizeVariable + " to more"))
	case errors.Is(err, unpack.ErrFiles):
		return fmt.Errorf("it has more than %d files, which is the most", limit.Files)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return advice.Remarkf("", "%w", err).
			With(advice.Do("remove images or drafts, or set " + layer.Variable + " to a folder on a larger disk"))
	}
	return err
}
