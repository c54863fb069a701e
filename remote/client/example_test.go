//go:build linux

package client_test

import (
	"context"
	"fmt"
	"net"
	"os"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/local"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// The agent here is a local machine's. For one that `hutch agent` runs, dial its address.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "machines")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	backend, err := local.New(local.Config{Dir: dir})
	check(err)
	spec := machine.Spec{Identity: machine.NewIdentity(), Policy: machine.DefaultPolicy()}
	ref, err := backend.Create(ctx, spec)
	check(err)
	defer func() { _ = backend.Remove(ctx, ref.ID) }()

	c, err := client.New(spec.Secret, func(ctx context.Context) (net.Conn, error) { return backend.Dial(ctx, ref) })
	check(err)
	defer c.Close()
	check(c.Submit(ctx, wire.Request{ExecID: "build-1", Command: []string{"echo", "built"}}))
	result, err := c.Await(ctx, &client.Watch{ExecID: "build-1"})
	check(err)
	fmt.Println(*result.ExitCode, result.Stdout)
	// Output: 0 built
}
