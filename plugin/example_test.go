package plugin_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
)

type note string

func (n note) read(context.Context) (string, error) { return string(n), nil }

func Example() {
	ctx := context.Background()
	runner, err := hutch.New(policy.Default())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = runner.Close() }()
	host, err := plugin.NewHost(runner, plugin.Config{API: plugin.API{{Name: "readNote", Func: note.read}}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = host.Close() }()

	p, err := host.Load(ctx, "../examples/plugin-host/plugins/word-count", plugin.Options{})
	if err != nil {
		log.Fatal(err)
	}
	value, err := p.Call(ctx, "annotate", map[string]int{"long": 5}, note("Buy milk"))
	fmt.Println(string(value), err)
	// Output: {"words":2} <nil>
}
