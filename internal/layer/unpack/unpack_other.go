//go:build !linux

package unpack

import (
	"context"
	"errors"
	"io"
)

// Layer needs Linux.
func Layer(context.Context, io.Reader, string, []string, Size) (Size, error) {
	return Size{}, errors.ErrUnsupported
}

// Flush needs Linux.
func Flush(string, Size) error { return errors.ErrUnsupported }

// Pack needs Linux.
func Pack(context.Context, io.Writer, string, func(string) bool, Size) (Size, error) {
	return Size{}, errors.ErrUnsupported
}
