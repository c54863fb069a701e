package archive

import (
	"path"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
)

// savedImage is an element of the manifest.json of `docker save`.
type savedImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

func fromDocker(saved []savedImage) []image {
	var found []image
	for _, s := range saved {
		next := image{names: s.RepoTags, config: blob{name: s.Config}}
		// Every writer names a configuration by its digest, in one of these ways. It vouches for the layers in turn.
		sum := strings.TrimPrefix(strings.TrimSuffix(path.Base(s.Config), ".json"), "sha256:")
		if images.IsDigest("sha256:" + sum) {
			next.config.digest = "sha256:" + sum
		}
		for _, name := range s.Layers {
			next.layers = append(next.layers, blob{name: name})
		}
		found = append(found, next)
	}
	return found
}
