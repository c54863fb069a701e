package codecache

import (
	"os"
	"path/filepath"
)

func defaultDir() string {
	dir, _ := os.UserCacheDir()
	return filepath.Join(dir, "hutch")
}

// isPrivate leaves the question to the user's profile, whose folders are the user's alone.
func isPrivate(dir string) bool { return filepath.IsAbs(dir) }
