//go:build linux

package draft_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/policy"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A run writes in a draft, which is reviewed and then applied.
func Example() {
	ctx := context.Background()
	top, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { _ = os.RemoveAll(top) }()
	project := top + "/project"
	check(os.Mkdir(project, 0o755))
	check(os.Setenv("HUTCH_STORE", top+"/store")) // to keep the example out of your own

	pol := policy.Default()
	pol.Files.Write = []string{project}
	r, err := hutch.New(pol)
	check(err)
	defer func() { _ = r.Close() }()
	cmd := r.Command(ctx, "sh", "-c", "echo hello >greeting")
	cmd.Dir, cmd.Draft = project, "greet"
	_, err = cmd.Run()
	check(err)

	check(draft.Diff(ctx, os.Stdout, "greet", draft.DiffOptions{Dir: project, Stat: true}))
	_, err = draft.Apply(ctx, "greet", draft.ApplyOptions{})
	check(err)
	text, err := os.ReadFile(project + "/greeting")
	check(err)
	fmt.Print(string(text))
	// Output:
	// greeting | 1 + (new file)
	//  1 file changed, 1 insertion(+), 0 deletions(-)
	// hello
}
