package main

import (
	"context"
	"log"
)

func Example() {
	if err := run(context.Background(), false, []string{"plugins/word-count"}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// word-count: {"words":2} []
	// word-count: {"words":9} ["long"]
}
