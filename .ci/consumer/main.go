// Command consumer is a program of someone else's that imports hutch. .ci/try-install makes it a module.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func main() {
	text, err := answers(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(text)
}

func answers(ctx context.Context) (string, error) {
	r, err := hutch.New(policy.Default(), hutch.WithPool(4))
	if err != nil {
		return "", err
	}
	defer func() { _ = r.Close() }()
	res, err := r.Command(ctx, "python3", "-c", "print(6*7, end='')").Run()
	if err != nil {
		return "", err
	}
	sum, _, err := script.Eval[int](ctx, r, script.Script{Source: "return context.a + 1", Context: map[string]int{"a": 41}})
	return fmt.Sprint(res.Stdout, " ", sum, " ", res.Sandbox.Enforced), err
}
