package draft_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hutch-sandbox/hutch/draft"
)

// This shows what each of the user's drafts would change.
func ExampleDiff() {
	ctx := context.Background()
	all, err := draft.List(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, info := range all {
		fmt.Printf("%s has %d conflicts\n", info.Name, info.Conflicts)
		if err := draft.Diff(ctx, os.Stdout, info.Name, draft.DiffOptions{Stat: true}); err != nil {
			log.Fatal(err)
		}
	}
}
