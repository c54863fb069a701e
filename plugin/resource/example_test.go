package resource_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/plugin/resource"
	"github.com/hutch-sandbox/hutch/policy"
)

func Example() {
	ctx := context.Background()
	runner, err := hutch.New(policy.Default())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = runner.Close() }()
	host, err := plugin.NewHost(runner, plugin.Config{API: resource.API(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = host.Close() }()
	p, err := host.Load(ctx, "testdata/lister", plugin.Options{})
	if err != nil {
		log.Fatal(err)
	}

	folder, err := resource.Open("testdata")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = folder.Close() }()
	value, err := p.Call(ctx, "list", "lister/", folder)
	fmt.Println(string(value), err)
	// Output: ["lister/main.js","lister/manifest.json"] <nil>
}
