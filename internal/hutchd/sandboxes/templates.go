package sandboxes

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

// usualTemplates are the names that clients give when their user has chosen none.
var usualTemplates = []string{"base", "code-interpreter-v1"}

// Template says what a name stands for: one of the operator's images, or a snapshot of the tenant's with the image that
// it was taken in. An empty image is the tenant's default: its first image, or else the host's system.
func (s *Service) Template(ctx context.Context, tenant, name string) (image, snapshot string, err error) {
	images := s.Ceilings[tenant].Images
	switch {
	case slices.Contains(images, name):
		return name, "", nil
	case slices.Contains(usualTemplates, name):
		return "", "", nil
	}
	found, err := s.FindSnapshot(ctx, tenant, name)
	if errors.Is(err, store.ErrNotFound) {
		return "", "", refuse(http.StatusNotFound, "the template %.200q was not found; use a snapshot or one of %s, or have the operator offer it with --image",
			name, strings.Join(slices.Concat(usualTemplates[:1], images), ", "))
	}
	if err == nil && found.Image == "" && len(images) > 0 {
		err = errHostGone
	}
	return found.Image, found.ID, err
}

var errHostGone = refuse(http.StatusBadRequest, "these files were saved in the host's system, which the server no longer offers; start hutchd without --image to use them")
