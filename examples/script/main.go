// Command script shows how a monitoring product runs its users' health checks. It offers them a helper
// module, gives each a measurement, and gets back a typed verdict or an error to show the author.
//
//	go run ./examples/script examples/script/checks/*
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

//go:embed sdk.ts
var sdk string

type measurement struct {
	Status    int `json:"status"`
	LatencyMs int `json:"latencyMs"`
}

type verdict struct {
	Healthy bool   `json:"healthy"`
	Reason  string `json:"reason"`
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: script CHECK...")
	}
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, files []string) error {
	limits := policy.Limits{Time: 30 * time.Second, CPU: time.Second, Memory: 128 * policy.MiB}
	runner, err := hutch.New(policy.Policy{Limits: limits}, hutch.WithPool(2))
	if err != nil {
		return err
	}
	defer func() { _ = runner.Close() }()

	for _, file := range files {
		check, err := script.Load(file)
		if err != nil {
			return err
		}
		check.Name = filepath.Base(file) // its author need not know where it is stored
		check.Context = measurement{Status: 200, LatencyMs: 340}
		check.Modules = map[string]string{"@acme/sdk": sdk}

		v, res, err := script.Eval[verdict](ctx, runner, check)
		report := fmt.Sprintf("healthy=%v (%s)", v.Healthy, v.Reason)
		if err != nil {
			report = fmt.Sprintf("%s: %v", res.Error.Code, err)
			if res.Error.Stack != "" {
				report = fmt.Sprintf("%s: %s", res.Error.Code, res.Error.Stack)
			}
		}
		fmt.Printf("%s: %s\n", check.Name, report)
	}
	return nil
}
