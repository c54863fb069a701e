package hint

import (
	"os"
	"path/filepath"
	"time"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// Modules are the folders of packages that a command's pnpm may tie to a store which the host does not have.
type Modules struct {
	shape   *plan.Shape
	store   plan.PnpmStore
	changed map[string]time.Time // by project, when pnpm last wrote its record there
}

// ModulesOf looks at dir, and at the writable directories above it.
func ModulesOf(dir string, store plan.PnpmStore, shape *plan.Shape) Modules {
	m := Modules{shape, store, map[string]time.Time{}}
	for ; store.Name != "" && len(dir) > 1 && shape.At(dir).Kind == plan.Write; dir = filepath.Dir(dir) {
		m.changed[dir] = recordedAt(dir)
	}
	return m
}

func recordedAt(project string) time.Time {
	info, err := os.Lstat(filepath.Join(project, plan.PnpmRecord))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Stranded tells of those that pnpm has written since, and that will not work outside.
func (m Modules) Stranded() (notes []advice.Remark) {
	for project, before := range m.changed {
		if recordedAt(project).Equal(before) {
			continue
		}
		store, packages := survey.PnpmPlaces(project)
		foreign := store != "" && store != m.store.Spelling && m.fleeting(project, store)
		linked := packages != "" && m.shape.PnpmStore != "" && plan.Within(packages, m.store.Spelling)
		if !foreign && !linked {
			continue
		}
		cure := advice.Do("remove it, and install again outside")
		if m.shape.Home != "" {
			cure = advice.Cure{Text: "remove it, and install again with {}, making that directory if need be", Setting: advice.Write.To(quote(m.store.Name))}
		}
		tied := advice.Remarkf(plan.Filesystem, "pnpm has tied %s/node_modules to a store that it will not use outside the sandbox", project)
		notes = append(notes, tied.About(advice.Harm).With(cure))
	}
	return notes
}

// fleeting says whether a store is one that pnpm took for want of the caller's, and not one that it was asked for.
func (m Modules) fleeting(project, store string) bool {
	return m.shape.At(store).Kind != plan.Write || plan.Within(store, project) && filepath.Base(store) == ".pnpm-store" && m.shape.PnpmStore == ""
}
