// Package registry pulls images from OCI and Docker registries into the store.
//
// A registry is not trusted. All that it sends is bounded and checked against its digest, and its words are made safe
// to print. The library oras-go speaks the protocol, and reads Docker's logins.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/reexec/lateinit"
)

// Progress tells how far the download of one layer has come.
type Progress struct {
	Image       string // its name in full
	Layer       string // its digest
	Done, Total int64  // bytes, as the registry sends them
}

// A Display shows one pull.
type Display interface {
	Update(Progress)
	Close()
}

var display func(name string) Display

// ShowPulls has [Ensure] show each pull on a Display of its own. Call it first thing in main.
func ShowPulls(open func(name string) Display) { display = open }

// turns has a channel for each name that was found missing. Whoever fills it may pull.
var turns sync.Map

// Ensure gives an image from the store, and pulls it first if it is missing.
func Ensure(ctx context.Context, name string) (*images.Image, error) {
	image, err := images.Find(name)
	if !errors.Is(err, images.ErrMissing) || isID(name) {
		return image, err
	}
	// Sandboxes that start together need only one download.
	entry, _ := turns.LoadOrStore(name, make(chan struct{}, 1))
	turn := entry.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if image, err := images.Find(name); !errors.Is(err, images.ErrMissing) {
		return image, err
	}
	if display == nil {
		return Pull(ctx, name, nil)
	}
	shown := display(name)
	defer shown.Close()
	return Pull(ctx, name, shown.Update)
}

// Pull asks the registry what a name stands for now, and fetches the layers that the store lacks. progress may be nil.
// Its calls do not overlap, and end before Pull returns.
func Pull(ctx context.Context, typed string, progress func(Progress)) (*images.Image, error) {
	name, err := images.ParseName(typed)
	switch {
	case err != nil:
		return nil, err
	case runtime.GOOS != "linux":
		return nil, fmt.Errorf("images need Linux: %w", errors.ErrUnsupported)
	case reexec.Asked() != "": // a role passes over the library's initialisers
		return nil, fmt.Errorf("%w: %s; pull it first", images.ErrMissing, name.Short())
	}
	lateinit.Run()
	from := connect(name, patience{stall: 30 * time.Second, pause: 250 * time.Millisecond, retries: 4})
	defer from.connections.CloseIdleConnections()
	source, err := from.source(ctx, progress)
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", name.Short(), cmp.Or(context.Cause(ctx), err))
	}
	return images.Add(ctx, source)
}

// source fetches the manifest and the configuration, and leaves the layers until the store asks for them.
func (r *repository) source(ctx context.Context, progress func(Progress)) (source images.Source, err error) {
	if r.connections.TLSClientConfig, err = certificates(r.name.Registry); err != nil {
		return source, err
	}
	manifest, err := r.manifest(ctx)
	if err != nil {
		return source, err
	}
	if err := checkSize(manifest.Layers); err != nil {
		return source, err
	}
	config, err := r.config(ctx, manifest)
	if err != nil {
		return source, err
	}
	var reporting sync.Mutex
	open := func(ctx context.Context, index int) (io.ReadCloser, error) {
		layer := manifest.Layers[index]
		return r.download(ctx, layer, func(done int64) {
			reporting.Lock()
			defer reporting.Unlock()
			if progress != nil {
				progress(Progress{Image: r.name.String(), Layer: layer.Digest.String(), Done: done, Total: layer.Size})
			}
		}), nil
	}
	return images.Source{Names: []string{r.name.String()}, Config: config, Open: open}, nil
}

// isID says whether a name is rather the start of an ID, which no registry knows.
func isID(name string) bool {
	digits := strings.TrimPrefix(name, "sha256:")
	return len(digits) >= 12 && strings.Trim(digits, "0123456789abcdef") == ""
}
