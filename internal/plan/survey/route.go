package survey

import (
	"path/filepath"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// route holds the only directories that a search enters. A nil one leads everywhere.
type route map[string]bool

func routeTo(names []string) route {
	r := route{}
	for _, name := range names {
		for ; !r[name]; name = filepath.Dir(name) {
			r[name] = true
		}
	}
	return r
}

func (r route) enters(dir, name string) bool { return r == nil || r[filepath.Join(dir, name)] }

// Landmarks gives the places in the grants where a survey found something to hide or guard. A later search that goes
// to those finds the same again, without reading the rest.
func Landmarks(facts plan.Facts) []string {
	names := slices.Clone(facts.GitDirs)
	for _, file := range slices.Concat(facts.Guards, facts.Hide) {
		names = append(names, file.Name)
		for _, link := range file.Via {
			names = append(names, link.Name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !beneath(name, facts.Write) && !beneath(name, facts.Read) })
}
