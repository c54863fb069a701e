//go:build linux

package local_test

import (
	"context"
	"fmt"
	"os"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/local"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "machines")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	backend, err := local.New(local.Config{Dir: dir})
	check(err)

	spec := machine.Spec{Identity: machine.NewIdentity(), Policy: machine.DefaultPolicy()} // store the identity first
	ref, err := backend.Create(ctx, spec)
	check(err)
	life, err := backend.Liveness(ctx, ref.ID) // it runs until it is removed, even if this program ends
	check(err)
	fmt.Println(life.State)

	check(backend.Remove(ctx, ref.ID))
	left, err := backend.List(ctx)
	fmt.Println(len(left), err)
	// Output:
	// alive
	// 0 <nil>
}
