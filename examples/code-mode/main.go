// Command code-mode offers three Go functions to a program that a model wrote. It prints the declarations
// for the model's prompt, runs the program, and prints what that did.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"slices"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

//go:embed program.js
var program string

type invoice struct {
	ID    string `json:"id"`
	Cents int    `json:"cents"`
	days  int
}

type lateness struct {
	Days int `json:"days" jsonschema:"how late, at least"`
}

type reference struct {
	ID string `json:"id"`
}

var invoices = []invoice{{"A-1", 12000, 45}, {"A-2", 900, 90}, {"A-3", 5000, 3}}

func overdue(_ context.Context, in lateness) ([]invoice, error) {
	return slices.DeleteFunc(slices.Clone(invoices), func(i invoice) bool { return i.days < in.Days }), nil
}

// act gives a tool that logs what it does to an invoice.
func act(verb string) func(context.Context, reference) (bool, error) {
	return func(_ context.Context, in reference) (bool, error) {
		if !slices.ContainsFunc(invoices, func(i invoice) bool { return i.ID == in.ID }) {
			return false, &script.ToolError{Code: "not_found", Message: "there is no invoice " + in.ID}
		}
		log.Println(verb, in.ID)
		return true, nil
	}
}

func run(ctx context.Context) error {
	tools := []script.Tool{
		script.NewTool("billing", "overdue", "Lists unpaid invoices.", script.Read, overdue),
		script.NewTool("billing", "remind", "Sends a reminder.", script.Write, act("reminded")),
		script.NewTool("billing", "writeOff", "Gives up on an invoice.", script.Destructive, act("wrote off")),
	}
	fmt.Print(script.Declarations(tools))

	runner, err := hutch.New(policy.Default())
	if err != nil {
		return err
	}
	defer func() { _ = runner.Close() }()
	res, err := script.Run(ctx, runner, script.Script{Source: program, CodeMode: &script.CodeMode{Tools: tools, Ceiling: script.Write}})
	for _, call := range res.Calls {
		fmt.Println(call.Seq, call.Name, call.OK)
	}
	fmt.Printf("%s%s\n", res.Stdout, res.Value)
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
