//go:build linux

package conformance_test

import (
	"os"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// These tests are not parallel, since each looks for its pool among the children of this process.

const cold = "started cold"

// parked waits until the test's one Runner has a sandbox that is built and idle, and gives its init.
func parked(t *testing.T) (init int) {
	t.Helper()
	eventually(t, "a sandbox is parked", func() bool {
		for _, init = range procfs.Children(os.Getpid()) {
			for _, waiting := range procfs.Children(init) {
				if name, _ := os.ReadFile(procFile(waiting, "comm")); string(name) == "hutch-init\n" {
					return true
				}
			}
		}
		return false
	})
	time.Sleep(20 * time.Millisecond) // the host has yet to put it in the pool
	return init
}

// warm runs a script until a process that was parked runs it.
func warm(t *testing.T, r *hutch.Runner, narrow *policy.Policy, script string, args ...string) (res *hutch.Result) {
	t.Helper()
	eventually(t, "a run starts warm", func() bool {
		parked(t)
		stderr, warm := testenv.StartedWarm(func(prelude string) string {
			cmd := command(t, r, sh(prelude+script, args...)...)
			cmd.Narrow = narrow
			res = run(t, cmd)
			return res.Stderr
		})
		res.Stderr = stderr
		return warm
	})
	wantEqual(t, "a warm run is noted as cold", hasNote(res.Sandbox, cold), false)
	return res
}

// pooled makes a Runner whose pool is seen to serve, and waits until it has parked the next sandbox.
func pooled(t *testing.T, p policy.Policy) *hutch.Runner {
	t.Helper()
	r := newRunner(t, p, hutch.WithPool(1))
	wantOK(t, warm(t, r, nil, ":"))
	parked(t)
	return r
}

func TestPoolNeverReusesASandbox(t *testing.T) {
	r := newRunner(t, policy.Default(), hutch.WithPool(2))
	for range 5 {
		res := warm(t, r, nil, `find `+scratch()+` -mindepth 1 >&2; for d in `+scratch()+`; do touch "$d/used"; done; echo $$`)
		wantEqual(t, "it has the first pid", wantOK(t, res) == "2", !bare)
		wantEqual(t, "files", res.Stderr, "")
		wantEqual(t, "enforced", res.Sandbox.Enforced, everyLayer)
	}
}

func TestPoolBindsLimitsWhenClaimed(t *testing.T) {
	r := newRunner(t, policy.Default(), hutch.WithPool(1))
	tight := policy.Policy{Limits: policy.Limits{Memory: 32 * policy.MiB}}
	res := warm(t, r, &tight, `dd if=/dev/zero bs=64M count=1 | sleep 20`)
	wantLimit(t, res, hutch.MemoryLimit, 137, "32MiB")
}

func TestPoolDoesNotWidenANarrowedRun(t *testing.T) {
	dir := tree(t, "touch file")
	r := newRunner(t, readable(dir), hutch.WithPool(1))
	wantOK(t, warm(t, r, nil, `cat "$1"`, dir+"/file"))
	parked(t)
	res := narrowed(t, r, readable([]string{}...), "cat", dir+"/file")
	wantFailed(t, res)
	wantNote(t, res.Sandbox, cold)
}

func TestPoolSeesAReplacedGrant(t *testing.T) {
	dir := tree(t, "mkdir data; echo old > data/file")
	r := pooled(t, readable(dir+"/data"))
	outside(t, shIn(dir, "rm -r data; mkdir data; echo new > data/file")...)
	wantEqual(t, "content", succeeds(t, r, "cat", dir+"/data/file"), "new")
}

func TestPoolGuardsANewRepository(t *testing.T) {
	long(t)
	useGit(t)
	dir := tree(t, "")
	r := pooled(t, writable(dir))
	outside(t, shIn(dir, repository)...)
	blocked(t, r, shIn(dir, "echo >> .git/config")...)
}

func TestPoolNeverShowsAReplacedHiddenFile(t *testing.T) {
	for name, replace := range map[string]string{
		"by rename":           "echo secret > new; mv new .env",
		"with a reused inode": "rm .env; echo secret > .env",
		"with the same inode": "ln .env kept; rm .env; mv kept .env",
	} {
		t.Run(name, func(t *testing.T) {
			dir := tree(t, project)
			r := pooled(t, guardedProject(dir))
			outside(t, shIn(dir, replace)...)
			blocked(t, r, "grep", "secret", dir+"/.env")
		})
	}
}

func TestPoolPassesOverADeadSandbox(t *testing.T) {
	r := pooled(t, policy.Default())
	pid := parked(t)
	check(t, testenv.Signal(pid, os.Kill))
	eventually(t, "init is dead", func() bool { return testenv.Dead(pid) })
	succeeds(t, r, "true")
}
