package api_test

import (
	"context"
	"log"
	"os"

	"github.com/hutch-sandbox/hutch/api"
)

// This needs a running hutchd.
func Example() {
	ctx, c := context.Background(), api.Client{URL: "http://127.0.0.1:7878", Token: os.Getenv("HUTCH_TOKEN")}
	if _, err := c.Submit(ctx, api.ExecRequest{ID: "report-1", Command: []string{"python3", "report.py"}}, 0); err != nil {
		log.Fatal(err)
	}
	exec, err := c.Read(ctx, "report-1", &api.Stream{Stdout: os.Stdout, Stderr: os.Stderr, Follow: true})
	if err != nil {
		log.Fatal(err)
	}
	log.Println(exec.State)
}
