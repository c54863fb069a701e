package script_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func Example() {
	runner, err := hutch.New(policy.Default(), hutch.WithPool(4))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = runner.Close() }()

	total, _, err := script.Eval[int](context.Background(), runner, script.Script{
		Source:  "export default (prices: number[]) => prices.reduce((a, b) => a + b)",
		Context: []int{12, 30},
	})
	fmt.Println(total, err)
	// Output: 42 <nil>
}

// A failure has a code, a stack for the script's author, and the console so far.
func ExampleRun() {
	runner, err := hutch.New(policy.Default())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = runner.Close() }()

	res, err := script.Run(context.Background(), runner, script.Script{
		Name:   "check.js",
		Source: "console.log('checking')\nthrow new RangeError('too slow')",
	})
	if err != nil {
		fmt.Print(res.Stdout)
		fmt.Println(res.Error.Code)
		fmt.Println(res.Error.Stack)
	}
	// Output:
	// checking
	// script_error
	// RangeError: too slow
	//     at check.js:2:7
}

// A script is checked when its author saves it, and then runs many times without being compiled again.
func ExampleCompile() {
	runner, err := hutch.New(policy.Default(), hutch.WithPool(4))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = runner.Close() }()
	ctx := context.Background()

	_, res, _ := script.Compile(ctx, runner, script.Script{Name: "price.ts", Source: "return euros(context"})
	fmt.Println(res.Error.Thrown.Name, "on line", res.Error.Thrown.Line)

	compiled, _, err := script.Compile(ctx, runner, script.Script{
		Name:    "price.ts",
		Source:  "return euros(context)",
		Modules: map[string]string{"sdk": `export const euros = (n: number) => n.toLocaleString("en", { style: "currency", currency: "EUR" })`},
		Globals: []string{"sdk"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, price := range []float64{9.5, 1200} {
		text, _, err := script.Eval[string](ctx, runner, script.Script{Compiled: compiled, Context: price})
		fmt.Println(text, err)
	}
	// Output:
	// SyntaxError on line 1
	// €9.50 <nil>
	// €1,200.00 <nil>
}
