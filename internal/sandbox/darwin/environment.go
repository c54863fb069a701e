//go:build unix

package darwin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/darwin/seatbelt"
)

// steer gives env with the variables that keep programs from paths that the profile denies, unless it has them already.
func (s *supervisor) steer(env []string) []string {
	layout, gitConfig := s.box.Layout(), os.DevNull
	if slices.ContainsFunc(s.box.Shape().Files, func(file plan.Text) bool { return file.Name == seatbelt.GitConfig }) {
		gitConfig = filepath.Join(layout.Files, seatbelt.GitConfig)
	}
	env = slices.Clip(env)
	for _, variable := range [][2]string{
		{"GIT_CONFIG_SYSTEM=", gitConfig},    // Homebrew's git gives up if it may not read the one in its prefix
		{"TMPPREFIX=", layout.Temp + "/zsh"}, // zsh ignores TMPDIR for here-documents
	} {
		if !slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, variable[0]) }) {
			env = append(env, variable[0]+variable[1])
		}
	}
	return env
}
