// Package helper vets a hutch binary that is to play the roles in place of the host's own.
package helper

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// Find gives the real name of the binary, which is looked up on PATH if name has no slash.
func Find(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", fmt.Errorf("the helper: %w", err)
	}
	return path, nil
}
