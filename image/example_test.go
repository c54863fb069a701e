//go:build linux

package image_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/image"
	"github.com/hutch-sandbox/hutch/policy"
)

// Pull an image ahead of its first run, and tell of each layer.
func ExamplePull() {
	pulled, err := image.Pull(context.Background(), "python:3.13-slim", image.PullOptions{
		Progress: func(p image.Progress) {
			if p.Done == p.Total {
				fmt.Println("fetched", p.Layer)
			}
		},
	})
	if errors.Is(err, image.ErrDenied) {
		log.Fatal("log in first: ", err)
	} else if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pulled.Name, pulled.ID)
}

// Keep what a run has installed as a new image.
func ExampleCommit() {
	ctx := context.Background()
	p := policy.Default()
	p.Network.Allow = []string{"pypi.org", "files.pythonhosted.org"}
	r, err := hutch.New(p)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()

	install := r.Command(ctx, "pip", "install", "ruff")
	install.Image, install.Draft, install.AsRoot = "python:3.13-slim", "tools", true
	if _, err := install.Run(); err != nil {
		log.Fatal(err)
	}
	if _, err := image.Commit(ctx, "tools", "python-ruff"); err != nil {
		log.Fatal(err)
	}
}

// This one reads a store of the program's own, and needs no network.
func Example() {
	store, err := os.MkdirTemp("", "store")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(store) }()
	if err := os.Setenv("HUTCH_STORE", store); err != nil {
		log.Fatal(err)
	}

	all, err := image.List(context.Background())
	fmt.Println(all, err)
	err = image.Remove(context.Background(), "python:3.13-slim")
	fmt.Println(errors.Is(err, image.ErrNotFound))
	// Output:
	// [] <nil>
	// true
}
