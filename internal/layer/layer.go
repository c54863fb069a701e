// Package layer has what drafts and images share: their place on disk, and the marks by which a directory tells
// overlayfs what it removes from those beneath it. Every overlay of hutch's is mounted with userxattr, so a layer has
// no redirects and no files without their data.
package layer

import (
	"errors"
	"os"
	"path/filepath"
)

// Variable names another folder for the store.
const Variable = "HUTCH_STORE"

// InHome is the store's usual place in the user's home.
const InHome = ".local/share/hutch"

// Store gives the folder that holds the user's drafts and images. It may not exist.
func Store() (string, error) {
	if dir := os.Getenv(Variable); dir != "" {
		return filepath.Abs(dir)
	}
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(home) {
		return "", errors.New("there is no home directory to keep drafts and images in; set " + Variable + " to a folder")
	}
	return filepath.Join(home, InHome), nil
}
