// Command host needs a variable to start. It has every role, and prints what came of each kind of run.
//
//	host HELPER PLUGIN
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hutch-sandbox/hutch"
	_ "github.com/hutch-sandbox/hutch/conformance/host/testdata/host/settings"
	_ "github.com/hutch-sandbox/hutch/internal/sandbox/portable/probe"
	_ "github.com/hutch-sandbox/hutch/machine/local"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func main() {
	ctx := context.Background()
	r, err := hutch.New(policy.Default(), hutch.WithHelper(os.Args[1]))
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()

	res, err := r.Command(ctx, "printf", "42").Run()
	fmt.Printf("command: %s %v\n", res.Stdout, err)
	for name, s := range map[string]script.Script{
		"shell":      {Source: "printf 42", Language: "shell"},
		"javascript": {Source: "return 42"},
		"typescript": {Source: "export default 42 as number"},
		"node":       {Source: "export default 42 as number", Runtime: "node"},
	} {
		res, err := script.Run(ctx, r, s)
		if name == "shell" {
			res.Value = []byte(res.Stdout)
		}
		fmt.Printf("%s: %s %v\n", name, res.Value, err)
	}
	value, err := callPlugin(ctx, r, os.Args[2])
	fmt.Printf("plugin: %s %v\n", value, err)
}

func callPlugin(ctx context.Context, r *hutch.Runner, dir string) ([]byte, error) {
	host, err := plugin.NewHost(r, plugin.Config{})
	if err != nil {
		return nil, err
	}
	defer host.Close()
	p, err := host.Load(ctx, dir, plugin.Options{})
	if err != nil {
		return nil, err
	}
	return p.Call(ctx, "answer", nil)
}
