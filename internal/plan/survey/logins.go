package survey

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/config/logindir"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

// hideLogins hides the user's logins to MCP servers from a sandbox that would show them.
func hideLogins(facts *plan.Facts) { hideOwn(facts, logindir.Dir()) }

// hideStore does the same for the user's drafts and images.
func hideStore(facts *plan.Facts) { hideOwn(facts, storeName()) }

func hideOwn(facts *plan.Facts, name string) {
	dir, ok := ownFolder(name)
	if !ok || slices.ContainsFunc(facts.Hide, func(hidden plan.Path) bool { return hidden.Name == dir.Name && slices.Equal(hidden.Via, dir.Via) }) {
		return
	}
	shown := slices.Concat(facts.System, facts.Read, facts.Write)
	if facts.KeptHome.Name != "" {
		shown = append(shown, facts.KeptHome)
	}
	if len(dir.Via) > 0 || slices.ContainsFunc(shown, func(grant plan.Path) bool { return plan.Overlap(grant.Name, dir.Name) }) {
		facts.Hide = append(facts.Hide, dir)
	}
}

// IsLogins reports whether a real name is that of the folder of logins. The names in it tell nothing.
func IsLogins(name string) bool {
	dir, ok := ownFolder(logindir.Dir())
	return ok && dir.Name == name
}

// IsStore reports whether a real name is that of the store of drafts and images.
func IsStore(name string) bool {
	dir, ok := ownFolder(storeName())
	return ok && dir.Name == name
}

func storeName() string {
	name, _ := layer.Store() // without a home there is none
	return name
}

func ownFolder(name string) (plan.Path, bool) {
	if name == "" {
		return plan.Path{}, false
	}
	dir, err := Resolve(name)
	return dir, err == nil
}
