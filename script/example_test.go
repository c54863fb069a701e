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
