package script_test

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/policy"
)

var bothWays = flag.Bool("both-ways", false, "run every case of the table both cold and warm on Node, Bun and Deno too")

// TestTable runs every case on every runtime, cold and from the pool. Node, Bun and Deno boot slowly, so
// on them the cases take the two ways in turn. With -short, which suits -race, it runs every seventh case.
func TestTable(t *testing.T) {
	t.Parallel()
	each(t, allRuntimes, func(top *testing.T, rt guest.Runtime) {
		// The cases' directories are all in one grant, so that any sandbox of the pool fits any case.
		pol := policy.Policy{Files: policy.Files{Read: []string{filepath.Dir(top.TempDir())}}}
		cold, warm := newRunner(top, pol), newRunner(top, pol, hutch.WithPool(3))
		both := *bothWays || rt == guest.Embedded || rt == guest.Python || rt == guest.Shell
		for i, c := range guesttest.Cases(rt) {
			if testing.Short() && i%7 != 0 {
				continue
			}
			req := c.Request(top)
			s := sources{req.Source, req.Source, req.Source}.on(rt)
			s.Name, s.Dir, s.Modules, s.Packages = req.File, req.Dir, req.Modules, req.Packages
			if len(req.Context) > 0 {
				s.Context = req.Context
			}
			for name, value := range req.Env {
				s.Env = append(s.Env, name+"="+value)
			}
			if both || i%2 == 0 {
				top.Run("cold/"+c.Name, func(t *testing.T) { c.Check(t, req, outcome(run(t, cold, s))) })
			}
			if both || i%2 == 1 {
				top.Run("warm/"+c.Name, func(t *testing.T) { c.Check(t, req, outcome(runWarm(t, warm, s))) })
			}
		}
	})
}

func outcome(res *hutch.Result) guesttest.Outcome {
	got := guesttest.Outcome{Result: guest.Result{Value: res.Value, ExitCode: res.ExitCode}, Stdout: res.Stdout, Stderr: res.Stderr}
	if res.Error != nil {
		got.Err = res.Error
	}
	return got
}
