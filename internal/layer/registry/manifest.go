package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/layer/unpack"
)

const (
	maxDocument = images.MaxConfig // a manifest, an index or a configuration
	maxIndexes  = 4                // within one another
)

// Docker's names for what OCI has too.
const (
	dockerManifest = "application/vnd.docker.distribution.manifest.v2+json"
	dockerIndex    = "application/vnd.docker.distribution.manifest.list.v2+json"
	dockerConfig   = "application/vnd.docker.container.image.v1+json"
)

func manifestTypes() []string {
	return []string{oci.MediaTypeImageIndex, oci.MediaTypeImageManifest, dockerIndex, dockerManifest}
}

// document is a manifest, or an index of manifests.
type document struct {
	SchemaVersion int              `json:"schemaVersion"`
	Manifests     []oci.Descriptor `json:"manifests"`
	Config        oci.Descriptor   `json:"config"`
	Layers        []oci.Descriptor `json:"layers"`
}

// manifest gives the one for this machine's platform.
func (r *repository) manifest(ctx context.Context) (*document, error) {
	reference := cmp.Or(r.name.Digest, r.name.Tag)
	data, err := r.fetchDocument(ctx, reference)
	if speaksNoTLS(err) && isLoopback(r.name.Registry) {
		r.remote.PlainHTTP = true
		data, err = r.fetchDocument(ctx, reference)
	}
	if err != nil {
		return nil, r.explain(err)
	}
	for range maxIndexes + 1 {
		found, err := parseDocument(data)
		if err != nil || found.Manifests == nil {
			return found, err
		}
		chosen, err := choose(found.Manifests)
		if err != nil {
			return nil, err
		}
		data, err = r.fetchDocument(ctx, chosen.Digest.String())
		if err != nil {
			return nil, r.explainPart(chosen.Digest, err)
		}
	}
	return nil, fmt.Errorf("the image has more than %d indexes within one another", maxIndexes)
}

func speaksNoTLS(err error) bool {
	_, garbled := errors.AsType[tls.RecordHeaderError](err)
	return garbled || errors.Is(err, http.ErrSchemeMismatch)
}

func (r *repository) fetchDocument(ctx context.Context, reference string) ([]byte, error) {
	for attempt := 0; ; attempt++ {
		data, err := r.fetchDocumentOnce(ctx, reference)
		if !r.patience.again(ctx, attempt, err) {
			return data, err
		}
	}
}

func (r *repository) fetchDocumentOnce(ctx context.Context, reference string) ([]byte, error) {
	// The library sees to it that the descriptor has the digest that was asked for, if one was.
	described, body, err := r.remote.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, maxDocument+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxDocument:
		return nil, fmt.Errorf("the manifest is larger than %d MiB", maxDocument>>20)
	case strings.Contains(described.MediaType, "manifest.v1+prettyjws"): // whose digest leaves its signature out
		return nil, errSchema
	case described.Digest.Algorithm().FromBytes(data) != described.Digest:
		return nil, mismatch(described.Digest)
	}
	return data, nil
}

var errSchema = errors.New("the manifest is not of schema 2, the only one that hutch reads; push the image again with a current tool")

// parseDocument gives an index, or the manifest of an image. Every digest in it is well formed.
func parseDocument(data []byte) (*document, error) {
	var d document
	if err := json.Unmarshal(data, &d); err != nil {
		return nil, fmt.Errorf("what the registry sent is no manifest: %s", printable(err.Error()))
	}
	parts := d.Manifests
	switch {
	case d.SchemaVersion != 2:
		return nil, errSchema
	case d.Manifests != nil && d.Layers != nil: // other tools could take it for another image
		return nil, errors.New("the manifest is an index too")
	case d.Manifests != nil:
	case d.Config.MediaType != oci.MediaTypeImageConfig && d.Config.MediaType != dockerConfig:
		return nil, fmt.Errorf("this is no image, but an artifact of the type %q", printable(d.Config.MediaType))
	case d.Config.Size > maxDocument:
		return nil, fmt.Errorf("the image's configuration is larger than %d MiB", maxDocument>>20)
	default:
		parts = append(slices.Clone(d.Layers), d.Config)
	}
	for _, part := range parts {
		switch {
		case part.Digest.Validate() != nil || part.Size < 0:
			return nil, fmt.Errorf("the manifest has a bad digest or size, at %q", printable(part.Digest.String()))
		case len(part.URLs) > 0 && d.Manifests == nil:
			return nil, fmt.Errorf("the layer %s is kept outside the registry, and hutch fetches from nowhere else", part.Digest)
		case strings.HasSuffix(part.MediaType, "+encrypted"):
			return nil, fmt.Errorf("the layer %s is encrypted, and hutch cannot decrypt it", part.Digest)
		}
	}
	return &d, nil
}

// checkSize refuses, before any download, layers that pass the store's limit even as they are sent.
func checkSize(layers []oci.Descriptor) error {
	limit, err := images.Limit()
	if err != nil {
		return err
	}
	room := limit.Bytes
	for _, layer := range layers {
		if layer.Size > room {
			return images.Explain(unpack.ErrBytes, limit)
		}
		room -= layer.Size
	}
	return nil
}

// choose gives the entry of an index that is for this machine.
func choose(entries []oci.Descriptor) (oci.Descriptor, error) {
	if len(entries) == 1 && entries[0].Platform == nil { // its configuration will tell
		return entries[0], nil
	}
	platforms := make([]images.Platform, len(entries))
	for i, entry := range entries {
		if p := entry.Platform; p != nil {
			platforms[i] = images.Platform{OS: p.OS, Architecture: p.Architecture, Variant: p.Variant}
		}
	}
	best, err := images.Choose(platforms)
	if err != nil {
		return oci.Descriptor{}, err
	}
	return entries[best], nil
}

// config gives the image's configuration, which has as many layers as the manifest.
func (r *repository) config(ctx context.Context, manifest *document) ([]byte, error) {
	body := r.download(ctx, manifest.Config, func(int64) {})
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	var config struct {
		RootFS struct {
			DiffIDs []string `json:"diff_ids"`
		} `json:"rootfs"`
	}
	if err := json.Unmarshal(data, &config); err != nil {
		return nil, fmt.Errorf("the image's configuration cannot be read: %s", printable(err.Error()))
	}
	if listed := len(config.RootFS.DiffIDs); listed != len(manifest.Layers) {
		return nil, fmt.Errorf("the image's manifest has %d layers, but its configuration has %d", len(manifest.Layers), listed)
	}
	return data, nil
}
