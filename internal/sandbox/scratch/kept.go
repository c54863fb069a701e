package scratch

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// GrantKeptHome makes the kept home one more writable grant, and gives its name, or "" if the sandbox has none.
// It lies outside every [Dir], so it is neither counted nor removed.
func GrantKeptHome(facts *plan.Facts) string {
	home := facts.KeptHome
	if home.Name == "" || facts.Embedded {
		return ""
	}
	facts.Write = append(slices.Clip(facts.Write), home)
	facts.Notes = append(slices.Clip(facts.Notes), advice.Remark{Layer: plan.Filesystem, Text: "the private home is kept in " + home.Name})
	return home.Name
}
