package local_test

import (
	"context"
	"log"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/local"
)

func Example() {
	backend, err := local.New(local.Config{Dir: "machines"})
	if err != nil {
		log.Fatal(err)
	}
	spec := machine.Spec{Identity: machine.NewIdentity(), Policy: machine.DefaultPolicy()} // store the identity first
	ref, err := backend.Create(context.Background(), spec)
	if err != nil {
		log.Fatal(err)
	}
	log.Println("it runs until it is removed:", ref.ID)
}
