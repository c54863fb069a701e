package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/browser"
)

// browserFlags are --browser and its settings, a toolSource.
type browserFlags struct {
	on               bool
	origins          []string
	chromium, images string
	// shown is set where the caller gets the images with the result, and so needs no files.
	shown bool
}

func addBrowserFlags(cmd *cobra.Command) *browserFlags {
	f, flags := &browserFlags{shown: cmd.Name() == "mcp"}, cmd.Flags()
	flags.BoolVar(&f.on, "browser", false, "code mode: offer a Chromium that reaches only what --origin and --allow-net allow")
	flags.StringArrayVar(&f.origins, "origin", nil, "let the browser reach `ORIGIN`, such as https://example.com, or a rule as for --allow-net")
	flags.StringVar(&f.chromium, "chromium", "", "the browser's program, at `PATH` (default: chromium or google-chrome)")
	flags.StringVar(&f.images, "images", "", "save screenshots, and other tools' images, in `DIR`")
	_ = cmd.RegisterFlagCompletionFunc("origin", cobra.NoFileCompletions) // it fails only for an unknown flag
	return f
}

func (f *browserFlags) wanted() bool {
	return f.on || len(f.origins) > 0 || f.chromium != "" || f.images != ""
}

func (f *browserFlags) open(_ context.Context, mode *script.CodeMode, network policy.Network) (release func(), err error) {
	release = func() {}
	origins := slices.Concat(f.origins, network.Allow)
	switch {
	case !f.on && (len(f.origins) > 0 || f.chromium != ""):
		return nil, errors.New("--origin and --chromium are for the browser; add --browser")
	case f.on:
		b, err := browser.New(browser.Config{Origins: origins, Deny: network.Deny, Chromium: f.chromium})
		if err != nil {
			return nil, err
		}
		if len(origins) == 0 {
			say("the browser can reach nothing; add --origin https://example.com")
		}
		mode.Tools = append(mode.Tools, b.Tools()...)
		release = func() {
			if err := b.Close(); err != nil {
				say("the browser's profile is left: %v", err)
			}
		}
	}
	switch {
	case f.images != "":
		if err := os.MkdirAll(f.images, 0o777); err != nil {
			release()
			return nil, fmt.Errorf("--images: %w", err)
		}
		mode.Image = (&imageFolder{dir: f.images}).save
	case !f.shown:
		hint := sync.OnceFunc(func() { say("an image was not saved; add --images DIR") })
		mode.Image = func(script.Image) { hint() }
	}
	return release, nil
}

// imageFolder saves images as 1.png, 2.png and so on, and overwrites nothing.
type imageFolder struct {
	dir  string
	mu   sync.Mutex
	last int
}

func (d *imageFolder) save(image script.Image) {
	extension, ok := map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}[image.MIMEType]
	if !ok {
		extension = ".bin"
	}
	file, err := d.create(extension)
	if err == nil {
		_, err = file.Write(image.Data)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		say("an image was not saved: %v", err)
		return
	}
	say("saved %s", file.Name())
}

func (d *imageFolder) create(extension string) (*os.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		d.last++
		file, err := os.OpenFile(filepath.Join(d.dir, strconv.Itoa(d.last)+extension), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, os.ErrExist) {
			return file, err
		}
	}
}
