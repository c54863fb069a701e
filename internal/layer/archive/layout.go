package archive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// maxNesting is how many indexes may lie between index.json and a manifest.
const maxNesting = 4

// document is an OCI index or manifest. Its fields tell which, since media types are optional.
type document struct {
	Manifests []descriptor
	Config    *descriptor
	Layers    []descriptor
}

type descriptor struct {
	Digest      string
	Platform    *images.Platform
	Annotations struct {
		Name      string `json:"io.containerd.image.name"`
		Reference string `json:"org.opencontainers.image.ref.name"`
	}
}

func (d descriptor) blob() (blob, error) {
	if !images.IsDigest(d.Digest) {
		return blob{}, fmt.Errorf("%q is no SHA-256 digest", advice.Clip(d.Digest, 100))
	}
	return blob{name: "blobs/" + strings.Replace(d.Digest, ":", "/", 1), digest: d.Digest}, nil
}

// fromLayout gives an image for each name in index.json. Entries of one name, or of none, are platforms of one image.
func (l loader) fromLayout(index document) ([]image, error) {
	if len(index.Manifests) > maxImages {
		return nil, fmt.Errorf("it has more than %d images or names", maxImages)
	}
	var names []string
	entries := map[string][]descriptor{}
	for _, entry := range index.Manifests {
		name := cmp.Or(entry.Annotations.Name, entry.Annotations.Reference)
		if entries[name] == nil {
			names = append(names, name)
		}
		entries[name] = append(entries[name], entry)
	}
	if len(names) > 1 { // beside named images, those without are signatures, or have lost their names
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	}
	var found []image
	for _, name := range names {
		next, err := l.choose(entries[name], 0)
		if err != nil {
			return nil, err
		}
		next.names = l.complete(name)
		found = append(found, next)
	}
	return found, nil
}

// complete makes a name of a layout's reference. That is often only a tag, and the file's name then stands for the rest.
func (l loader) complete(reference string) []string {
	version := strings.TrimPrefix(reference, "v")
	isTag := reference == "" || reference == "latest" ||
		!strings.ContainsAny(reference, "/:@") && strings.IndexAny(version, "0123456789") == 0
	if !isTag {
		return []string{reference}
	}
	if repository := l.repository(); repository != "" {
		return []string{repository + ":" + cmp.Or(reference, "latest")}
	}
	return nil
}

// choose gives the image for this host among an index's entries.
func (l loader) choose(entries []descriptor, depth int) (image, error) {
	entry, err := forHost(entries)
	if err != nil {
		return image{}, err
	}
	file, err := entry.blob()
	if err != nil {
		return image{}, err
	}
	var next document
	if err := l.decode(file, &next); err != nil {
		return image{}, err
	}
	switch {
	case next.Config != nil:
		return fromManifest(next)
	case depth < maxNesting:
		return l.choose(next.Manifests, depth+1)
	}
	return image{}, fmt.Errorf("its indexes are nested more than %d deep", maxNesting)
}

func forHost(entries []descriptor) (descriptor, error) {
	var platforms []images.Platform
	var unspecified []descriptor
	for _, entry := range entries {
		if entry.Platform == nil {
			unspecified = append(unspecified, entry)
		}
		platforms = append(platforms, *cmp.Or(entry.Platform, &images.Platform{}))
	}
	best, err := images.Choose(platforms)
	switch {
	case err == nil:
		return entries[best], nil
	case len(unspecified) == 1: // its configuration will say
		return unspecified[0], nil
	case len(unspecified) > 1:
		return descriptor{}, errors.New("it holds several images that neither names nor platforms tell apart")
	}
	return descriptor{}, err
}

func fromManifest(manifest document) (found image, err error) {
	if len(manifest.Layers) > images.MaxLayers {
		return image{}, fmt.Errorf("an image in it has %d layers, and the most is %d", len(manifest.Layers), images.MaxLayers)
	}
	if found.config, err = manifest.Config.blob(); err != nil {
		return image{}, err
	}
	for _, layer := range manifest.Layers {
		file, err := layer.blob()
		if err != nil {
			return image{}, err
		}
		found.layers = append(found.layers, file)
	}
	return found, nil
}
