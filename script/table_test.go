package script_test

import (
	"path/filepath"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/policy"
)

// TestTable runs the cases on every runtime, every fourth from the pool, or with -every each both ways.
func TestTable(t *testing.T) {
	t.Parallel()
	each(t, allRuntimes, func(top *testing.T, rt guest.Runtime) {
		// The cases' directories are all in one grant, so that any sandbox of the pool fits any case.
		pol := policy.Policy{Files: policy.Files{Read: []string{filepath.Dir(top.TempDir())}}}
		cold, warm := newRunner(top, pol), newRunner(top, pol, hutch.WithPool(2))
		both := guesttest.Every()
		for i, c := range guesttest.Cases(rt) {
			req := c.Request(top)
			s := sources{req.Source, req.Source, req.Source}.on(rt)
			s.Name, s.Dir, s.Modules, s.Packages = req.File, req.Dir, req.Modules, req.Packages
			if len(req.Context) > 0 {
				s.Context = req.Context
			}
			for name, value := range req.Env {
				s.Env = append(s.Env, name+"="+value)
			}
			if both || i%4 != 1 {
				top.Run("cold/"+c.Name, func(t *testing.T) { c.Check(t, req, outcome(run(t, cold, s))) })
			}
			if both || i%4 == 1 {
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
