//go:build unix

package survey

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/codecache"
)

// guardCache keeps the cache of compiled scripts read-only. If a guest could make that folder, it is made first.
func guardCache(facts *plan.Facts) {
	if len(facts.Write) == 0 {
		return
	}
	for _, name := range codecache.Dirs() {
		if couldMake(name, facts.Write) {
			_ = os.MkdirAll(name, 0o700) // what this user can't make, neither can a guest
		}
		dir, err := Resolve(name)
		if err != nil {
			continue
		}
		if slices.ContainsFunc(facts.Write, func(grant plan.Path) bool { return plan.Overlap(grant.Name, dir.Name) }) || len(dir.Via) > 0 {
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

// couldMake reports whether name is missing, and the nearest folder above it lies in one of the grants.
func couldMake(name string, grants []plan.Path) bool {
	for dir := name; ; dir = filepath.Dir(dir) {
		if found, err := Resolve(dir); err == nil || dir == "/" {
			return dir != name && slices.ContainsFunc(grants, func(grant plan.Path) bool { return plan.Within(found.Name, grant.Name) })
		}
	}
}
