//go:build linux

package linux

import (
	"context"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/copyup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
)

// prepareLayers sees to it that a guest can work on a draft or an image as it would in place. It comes before the mounts.
func (s *Sandbox) prepareLayers(ctx context.Context) error {
	shape := &s.Shape
	drafted := len(shape.Draft.Grants) > 0
	s.layers.Guest = broker.User{UID: shape.HostUID, GID: shape.HostGID}
	s.layers.Layers = seccomp.Layers{
		Overlaid: drafted || len(shape.Image.Layers) > 0, Drafted: drafted, Capped: shape.Draft.Name != "" || s.Spills, AsRoot: shape.Image.AsRoot,
	}
	for _, layer := range shape.Draft.Grants {
		if !slices.ContainsFunc(strings.Split(s.MixedOwners, "\x00"), func(grant string) bool { return plan.Within(grant, layer.Name) }) {
			continue
		}
		scaffold, err := copyup.Erect(ctx, layer, s.hiddenNames())
		s.scaffolds = append(s.scaffolds, scaffold)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) hiddenNames() (names []string) {
	for _, m := range s.Shape.Mounts {
		if m.Kind == plan.Hide {
			names = append(names, m.Source())
		}
	}
	return names
}
