// Package datadir says where hutchd keeps its data by default, and where in it the CLI finds the server.
package datadir

import (
	"errors"
	"os"
	"path/filepath"
)

// The files that the CLI reads.
const (
	TokenFile = "token"
	URLFile   = "url" // at which the server last listened
)

// Address is where hutchd listens by default.
const Address = "127.0.0.1:7878"

// Dir gives $HUTCH_DATA, or else hutch's folder in the user's state directory.
func Dir() (string, error) {
	if dir := os.Getenv("HUTCH_DATA"); dir != "" {
		return dir, nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "hutch"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home directory for hutchd's data; set HUTCH_DATA")
	}
	return filepath.Join(user, ".local", "state", "hutch"), nil
}
