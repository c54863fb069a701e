package main

import (
	"os"
	"path/filepath"
	"strings"
)

// identity is the same for every spelling of a file's name.
func identity(name string, _ os.FileInfo) string {
	if full, err := filepath.Abs(name); err == nil {
		name = full
	}
	return strings.ToLower(name)
}
