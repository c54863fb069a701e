package hint

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Member is a directory that is granted without the workspace above it. A tool takes it for a project of its own, and
// makes there what it would have found above: a lock file, an environment, a folder of packages.
type Member struct {
	dir, workspace string
	draft          plan.Draft
	lacked         []string // the workspace's entries that dir does not have
}

// MemberOf looks for a workspace above dir that the guest cannot see.
func MemberOf(dir string, shape *plan.Shape) (m Member) {
	if !anyPath || shape.At(dir).Kind != plan.Write {
		return m
	}
	for above := filepath.Dir(dir); !isHome(above) && filepath.Dir(above) != above; above = filepath.Dir(above) {
		if shape.Shows(above) || !survey.IsWorkspace(above) {
			continue
		}
		m.dir, m.workspace, m.draft = dir, above, shape.Draft
		entries, _ := os.ReadDir(above)
		for _, entry := range entries {
			if !m.has(entry.Name()) {
				m.lacked = append(m.lacked, entry.Name())
			}
		}
		break
	}
	return m
}

func (m Member) has(name string) bool {
	return exists(survey.AsDrafted(m.draft, filepath.Join(m.dir, name)))
}

// Strays tells of what the member has gained since, and the workspace has already.
func (m Member) Strays() []advice.Remark {
	made := slices.DeleteFunc(slices.Clone(m.lacked), func(name string) bool { return !m.has(name) })
	if len(made) == 0 {
		return nil
	}
	strays := advice.Remarkf(plan.Filesystem, "the command made %s here, perhaps because it could not see the workspace above, which has its own", strings.Join(made, ", "))
	return []advice.Remark{strays.About(advice.Harm).With(advice.Cure{Text: "if so, remove what it made, and use {}", Setting: advice.Write.To(quote(m.workspace))})}
}
