//go:build !linux

package local

import (
	"errors"

	"github.com/hutch-sandbox/hutch/machine"
)

// Backend is a [machine.Backend].
type Backend struct{ machine.Backend }

// New fails on this system.
func New(Config) (*Backend, error) {
	return nil, errors.New("local machines need Linux; use the docker back end")
}
