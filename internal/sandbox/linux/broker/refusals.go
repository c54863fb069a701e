//go:build linux

package broker

import (
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// noteTemp remembers the first file that the command tries to make in the host's temporary directories.
func (b *Broker) noteTemp(name string) {
	if !strings.HasPrefix(name, "/tmp/") && !strings.HasPrefix(name, "/var/tmp/") {
		return
	}
	name = path.Clean(name)
	if !slices.ContainsFunc(b.scope.Writable, func(place plan.Path) bool { return plan.Overlap(name, place.Name) }) {
		b.wantedTemp.CompareAndSwap(nil, &name)
	}
}

// Refusals gives what the command has tried in vain.
func (b *Broker) Refusals() plan.Refusals {
	refusals := plan.Refusals{SystemV: b.wantedSystemV.Load()}
	if name := b.wantedTemp.Load(); name != nil {
		refusals.Temp = *name
	}
	return refusals
}
