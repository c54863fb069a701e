package hint

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Modules are the folders of packages that a command's pnpm may tie to a store which the host does not have.
type Modules struct {
	shape   *plan.Shape
	store   plan.PnpmStore
	changed map[string]time.Time // by project, when pnpm last wrote its record there
}

// ModulesOf looks at the projects in the writable grants, and at dir, which may become one.
func ModulesOf(dir string, store plan.PnpmStore, shape *plan.Shape) Modules {
	if store.Name == "" {
		return Modules{}
	}
	m := Modules{shape, store, map[string]time.Time{}}
	for _, project := range append([]string{dir}, store.Projects...) {
		if shape.At(project).Kind == plan.Write {
			m.changed[project] = m.recordedAt(project)
		}
	}
	return m
}

func (m Modules) recordedAt(project string) time.Time {
	info, err := os.Lstat(survey.AsDrafted(m.shape.Draft, filepath.Join(project, plan.PnpmRecord)))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Stranded tells of those that pnpm has written since, and that will not work outside.
func (m Modules) Stranded() (notes []advice.Remark) {
	for project, before := range m.changed {
		if m.recordedAt(project).Equal(before) {
			continue
		}
		store, packages := survey.PnpmPlaces(survey.AsDrafted(m.shape.Draft, project))
		modules := project + "/node_modules"
		// pnpm 12 makes a store among the packages if it can have no other.
		foreign := store != "" && store != m.store.Spelling && (m.shape.At(store).Kind != plan.Write || plan.Within(store, modules))
		linked := m.shape.PnpmStore != "" && plan.Within(packages, m.store.Spelling) && (m.shape.At(project).Drafted || dangles(modules))
		if !foreign && !linked {
			continue
		}
		cure := advice.Do("remove it, and install again outside")
		if m.shape.Home != "" || m.shape.Outside == plan.Denied {
			cure = advice.Cure{Text: "remove it, and install again with {}, making that directory if need be", Setting: advice.Write.To(quote(m.store.Name))}
		}
		tied := advice.Remarkf(plan.Filesystem, "pnpm has tied %q to a store that it will not use outside the sandbox", modules)
		notes = append(notes, tied.About(advice.Harm).With(cure))
	}
	return notes
}

// dangles says whether a package in a folder of them, or in one of its scopes, is a link to nothing.
func dangles(modules string) bool {
	dirs := []string{modules}
	for i := 0; i < len(dirs); i++ {
		entries, _ := os.ReadDir(dirs[i])
		for _, entry := range entries {
			name := filepath.Join(dirs[i], entry.Name())
			if _, err := os.Stat(name); err != nil {
				return true
			}
			if i == 0 && entry.IsDir() && strings.HasPrefix(entry.Name(), "@") {
				dirs = append(dirs, name)
			}
		}
	}
	return false
}
