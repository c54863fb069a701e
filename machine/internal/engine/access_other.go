//go:build !unix

package engine

import (
	"io/fs"

	"github.com/hutch-sandbox/hutch/policy"
)

// access assumes the best, since files here have no numeric owner.
func access(fs.FileInfo, policy.User) fs.FileMode { return 0o7 }
