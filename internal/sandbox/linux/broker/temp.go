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

// WantedTemp gives a name in the host's /tmp or /var/tmp that the command tried to make and may not, or "". Many
// programs do not say where they failed.
func (b *Broker) WantedTemp() string {
	if name := b.wantedTemp.Load(); name != nil {
		return *name
	}
	return ""
}
