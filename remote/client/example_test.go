package client_test

import (
	"context"
	"log"
	"net"
	"os"

	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// This needs a running `hutch agent` with the same secret.
func Example() {
	ctx := context.Background()
	c, err := client.New(os.Getenv("SANDBOX_CALLBACK_SECRET"), func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:8765")
	})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if err := c.Submit(ctx, wire.Request{ExecID: "build-1", Command: []string{"make", "all"}}); err != nil {
		log.Fatal(err)
	}
	result, err := c.Await(ctx, &client.Watch{ExecID: "build-1"})
	if err != nil {
		log.Fatal(err)
	}
	log.Println(*result.ExitCode, result.Stdout)
}
