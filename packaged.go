package hutch

import (
	"sync/atomic"

	"github.com/hutch-sandbox/hutch/internal/plan/survey/packaged"
)

// packages supplies a Runner's sandboxes with the settings and data of the host's packages.
type packages struct {
	source packaged.Source
	wanted atomic.Bool // by a run so far
}

// addPackaged adds them to the sandbox of a run that might read any.
func (r *Runner) addPackaged(req *request) {
	if req.facts.Image.ID != "" {
		return
	}
	r.packages.wanted.Store(true)
	req.facts.Packaged = r.packages.source.Find(r.system.System)
}

// stockPackaged adds them to a sandbox for the pool, which then serves any command. Only a Runner that has run
// nothing but small tools saves itself the work.
func (r *Runner) stockPackaged(req *request) {
	if req.runtime == nil && req.facts.Image.ID == "" && !req.facts.Embedded && (req.stock || r.packages.wanted.Load()) {
		req.facts.Packaged = r.packages.source.Find(r.system.System)
	}
}

// needsPackaged says whether a command with a sandbox of its own might read any.
func (c *Cmd) needsPackaged(req *request) bool {
	if c.guest != nil {
		return !c.guest.program.Self
	}
	granted := len(req.facts.Read)+len(req.facts.Write) > 0 || req.facts.KeptHome.Name != "" // a link or a list there may lead to /etc
	return granted || packaged.Needs(c.found.Path, c.Args[1:])
}
