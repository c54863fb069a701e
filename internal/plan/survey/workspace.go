//go:build unix

package survey

import (
	"slices"
	"strings"
)

// IsWorkspace says whether dir is the top of several packages that a tool builds as one.
func IsWorkspace(dir string) bool {
	declares := func(manifest string) bool {
		text := head(dir+"/"+manifest, 1<<20)
		return strings.Contains(text, "workspace]") || strings.Contains(text, `"workspaces"`)
	}
	return exists(dir+"/pnpm-workspace.yaml") || exists(dir+"/go.work") || slices.ContainsFunc([]string{"pyproject.toml", "Cargo.toml", "package.json"}, declares)
}
