package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/hutch-sandbox/hutch/image"
	"github.com/hutch-sandbox/hutch/internal/hutchd/server"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
)

// localImages gives those that the operator offers for local machines, having checked what is said of images.
func (o *options) localImages(tenants []server.Tenant) (names []string, _ error) {
	asRoot := false
	for _, tenant := range tenants {
		names, asRoot = append(names, tenant.Ceiling.Images...), asRoot || tenant.Ceiling.AsRoot
	}
	switch b := o.backend; {
	case asRoot && b.kind != "local":
		return nil, errors.New("--allow-as-root and a tenant's allowAsRoot are for --backend local")
	case asRoot && len(names) == 0:
		return nil, errors.New("a job can seem to be root only in an image; offer one with --image")
	case b.kind != "local" || len(names) == 0:
		return nil, nil
	}
	store, err := layer.Store()
	if err != nil {
		return nil, err
	}
	if b := o.backend; holds(realNames(b.workspace, b.libs, b.refs), realNames(store)[0]) {
		return nil, fmt.Errorf("jobs could reach the images in %s, since it lies in --workspace, --libs or --refs; choose another folder with %s", store, layer.Variable)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, name := range names {
		if _, err := images.Find(name); err != nil && !errors.Is(err, images.ErrMissing) {
			return nil, fmt.Errorf("cannot offer the image %.200q: %w", name, err)
		}
	}
	return names, nil
}

// pullMissing pulls what the store lacks, which no request may cause. A failure does not keep hutchd from starting, since
// running jobs wait for it.
func pullMissing(ctx context.Context, names []string, log *slog.Logger) {
	for _, name := range names {
		if _, err := images.Find(name); !errors.Is(err, images.ErrMissing) {
			continue
		}
		log.Info("pulling", "image", name)
		if _, err := image.Pull(ctx, name, image.PullOptions{}); err != nil {
			log.Warn("cannot pull an image, so its machines will fail until it is pulled or loaded with hutch image", "image", name, "error", err)
		}
	}
}
