//go:build linux

package api_test

import (
	"context"
	"fmt"
	"os"

	"github.com/hutch-sandbox/hutch/api"
)

func Example() {
	url, token, stop := startHutchd() // on a port of loopback
	defer stop()

	ctx, c := context.Background(), api.Client{URL: url, Token: token}
	if _, err := c.Submit(ctx, api.ExecRequest{ID: "report-1", Command: []string{"echo", "42 rows"}}, 0); err != nil {
		panic(err)
	}
	exec, err := c.Read(ctx, "report-1", &api.Stream{Stdout: os.Stdout, Stderr: os.Stderr, Follow: true})
	if err != nil {
		panic(err)
	}
	fmt.Println(exec.State, *exec.ExitCode)
	// Output:
	// 42 rows
	// completed 0
}
