//go:build !linux

package scratch

import (
	"io/fs"
	"os"
	"path/filepath"
)

func openLock(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
}

// holdDir gives a way to change the mode of a directory.
func holdDir(parent *os.Root, name string) (chmod func(fs.FileMode), done func()) {
	return func(mode fs.FileMode) { _ = parent.Chmod(name, mode) }, func() {}
}
