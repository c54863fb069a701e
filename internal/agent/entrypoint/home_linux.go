package entrypoint

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
)

// Furnish gives an interactive container's home a profile and sudo, which have no other place under a read-only root.
// It sets this process's variables to match, for the commands to inherit.
func Furnish(home string) error {
	programs := login.UserPrograms(home)
	for _, file := range append(login.Programs(programs, false), plan.Text{Name: home + "/.profile", Content: login.Profile}) {
		if err := create(file); err != nil {
			return err
		}
	}
	shell := login.Bash
	if _, err := os.Stat(shell); err != nil {
		shell = login.Plain
	}
	var err error
	for _, entry := range login.Defaults(shell) {
		if name, value, _ := strings.Cut(entry, "="); os.Getenv(name) == "" {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	search := programs + ":" + cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")
	return errors.Join(err, os.Setenv("PATH", search), os.Setenv(login.PathVariable, search))
}

// create leaves a file that exists as it is.
func create(file plan.Text) error {
	if _, err := os.Lstat(file.Name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(path.Dir(file.Name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file.Name, []byte(file.Content), file.Mode())
}
