//go:build unix

package survey

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sys/codecache"
)

// guardCache keeps the cache of compiled scripts read-only. If a guest could make that folder, it is made first.
func guardCache(facts *plan.Facts) {
	writable := slices.Clone(facts.Write)
	if facts.KeptHome.Name != "" {
		writable = append(writable, facts.KeptHome)
	}
	if len(writable) == 0 {
		return
	}
	for _, name := range codecache.Dirs() {
		inReach := canChange(filepath.Dir(name), writable)
		if inReach {
			_ = os.MkdirAll(name, 0o700) // what this user can't make, neither can a guest
		}
		dir, err := Resolve(name)
		target, _ := os.Readlink(name)
		if err != nil || target != "" && !inReach {
			continue // a link, which anyone could have put there, is never used as the cache
		}
		if len(dir.Via) > 0 || slices.ContainsFunc(writable, func(grant plan.Path) bool { return plan.Overlap(grant.Name, dir.Name) }) {
			facts.Guards = append(facts.Guards, dir)
		}
		facts.Write = slices.DeleteFunc(facts.Write, func(grant plan.Path) bool {
			if !plan.Within(grant.Name, dir.Name) {
				return false
			}
			facts.Read = append(facts.Read, grant)
			text := fmt.Sprintf("%s is read-only: it holds compiled scripts, which later runs trust", grant.Name)
			facts.Notes = append(facts.Notes, advice.Remark{Layer: plan.Filesystem, Text: text})
			return true
		})
	}
}

// canChange reports whether dir, or if it is missing the nearest folder above it, lies in one of the grants.
func canChange(dir string, grants []plan.Path) bool {
	for ; ; dir = filepath.Dir(dir) {
		if found, err := Resolve(dir); err == nil || dir == "/" {
			return slices.ContainsFunc(grants, func(grant plan.Path) bool { return plan.Within(found.Name, grant.Name) })
		}
	}
}
