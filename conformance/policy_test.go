//go:build linux

package conformance_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

var everyLayer = hutch.Layers{Resources: true, Filesystem: true, Network: true, Privilege: true}

func narrowed(t *testing.T, r *hutch.Runner, p policy.Policy, argv ...string) *hutch.Result {
	t.Helper()
	cmd := command(t, r, argv...)
	cmd.Narrow = &p
	return run(t, cmd)
}

func TestBadPoliciesAreErrors(t *testing.T) {
	t.Parallel()
	missing := tree(t, "") + "/missing"
	for mention, p := range map[string]policy.Policy{
		missing: readable(missing), "memory": {Limits: policy.Limits{Memory: -2}}, "onUnavailable": {OnUnavailable: "maybe"},
	} {
		if _, err := hutch.New(p); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("want an error that mentions %s, got %v", mention, err)
		}
	}
}

func TestRunnerKeepsItsOwnCopyOfThePolicy(t *testing.T) {
	t.Parallel()
	dir := tree(t, "mkdir a b; touch a/file b/file")
	p := readable(dir + "/a")
	r := newRunner(t, p)
	p.Files.Read[0] = dir + "/b"
	run(t, command(t, r, "true")).Sandbox.Requested.Files.Read[0] = dir + "/b"
	succeeds(t, r, "cat", dir+"/a/file")
	blocked(t, r, "cat", dir+"/b/file")
}

func TestRunCanNarrow(t *testing.T) {
	t.Parallel()
	long(t)
	dir := tree(t, "mkdir a b; touch a/file b/file")
	r := newRunner(t, writable(dir))
	for script, p := range map[string]policy.Policy{
		"cat a/file":   {Files: policy.Files{Hide: []string{dir + "/a"}}},
		"cat b/file":   writable(dir + "/a"),
		"touch a/file": {Files: policy.Files{Read: []string{dir}, Write: []string{}}},
	} {
		succeeds(t, r, shIn(dir, script)...)
		wantFailed(t, narrowed(t, r, p, shIn(dir, script)...))
	}
	short := policy.Policy{Limits: policy.Limits{Time: 50 * time.Millisecond}}
	wantError(t, narrowed(t, r, short, "sleep", "20"), hutch.TimeLimit, 124, "50ms")
}

func TestRunCannotWiden(t *testing.T) {
	long(t)
	t.Setenv("HOST_TOKEN", "secret")
	dir := tree(t, "mkdir -p in/hidden other; touch in/file; echo secret > in/hidden/file; touch other/file")
	r := newRunner(t, policy.Policy{
		Files: policy.Files{Read: []string{dir + "/in"}, Hide: []string{dir + "/in/hidden/file"}}, Limits: policy.Limits{OpenFiles: 100},
	})
	for script, p := range map[string]policy.Policy{
		"cat other/file":        readable(dir),
		"touch in/file":         writable(dir + "/in"),
		"grep . in/hidden/file": {Files: policy.Files{Read: []string{dir + "/in", dir + "/in/hidden/file"}, Hide: []string{}}},
		"printenv HOST_TOKEN":   {Env: policy.Env{Pass: []string{"HOST_TOKEN"}}},
		"ulimit -n 200":         {Limits: policy.Limits{OpenFiles: policy.Unlimited}},
	} {
		outside(t, shIn(dir, script)...)
		res := narrowed(t, r, p, shIn(dir, script)...)
		wantFailed(t, res)
		wantNote(t, res.Sandbox, "ceiling")
	}
	cmd := command(t, open(t, r), "true")
	cmd.Narrow = new(readable(dir))
	wantError(t, run(t, cmd), hutch.SpawnFailed, 125, "OpenWith")
}

type tenantKey struct{}

func withProvider(t *testing.T, provide hutch.Provider, options ...hutch.Option) *hutch.Runner {
	r, err := hutch.NewWithProvider(provide, options...)
	check(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func TestProviderGivesEachTenantItsPolicy(t *testing.T) {
	t.Parallel()
	long(t)
	dir := tree(t, "mkdir a b; echo a > a/file; echo b > b/file")
	r := withProvider(t, func(ctx context.Context) (policy.Policy, error) {
		return degrading(readable(dir + "/" + ctx.Value(tenantKey{}).(string))), nil
	}, hutch.WithPool(2))
	for _, tenant := range strings.Fields("a a b a b b a") {
		ctx := context.WithValue(t.Context(), tenantKey{}, tenant)
		wantEqual(t, "what the tenant sees", run(t, r.Command(ctx, "cat", dir+"/a/file", dir+"/b/file")).Stdout, tenant+"\n")
	}
}

func TestFailedProviderGivesTheStrictestPolicy(t *testing.T) {
	t.Parallel()
	long(t)
	dir := tree(t, "touch file")
	generous := writable(dir)
	generous.OnUnavailable = policy.Degrade
	invalid := generous
	invalid.Limits.Memory = -2
	succeeds(t, withProvider(t, func(context.Context) (policy.Policy, error) { return generous, nil }), "cat", dir+"/file")
	for name, provide := range map[string]hutch.Provider{
		"error":   func(context.Context) (policy.Policy, error) { return generous, errors.New("no database") },
		"panic":   func(context.Context) (policy.Policy, error) { panic("no database") },
		"invalid": func(context.Context) (policy.Policy, error) { return invalid, nil },
	} {
		t.Run(name, func(t *testing.T) {
			r := withProvider(t, provide)
			res := run(t, command(t, r, "cat", dir+"/file"))
			wantFailed(t, res)
			wantNote(t, res.Sandbox, "provider failed")
			if !reflect.DeepEqual(res.Sandbox.Requested, policy.Default()) {
				t.Errorf("the policy is %+v", res.Sandbox.Requested)
			}
			res = narrowed(t, r, generous, "cat", dir+"/file")
			wantFailed(t, res)
			wantEqual(t, "onUnavailable", res.Sandbox.Requested.OnUnavailable, policy.Fail)
		})
	}
}

func TestReportStatesWhatIsInForce(t *testing.T) {
	t.Parallel()
	r := newRunner(t, policy.Policy{Env: policy.Env{Set: map[string]string{"TOKEN": "hunter2"}}})
	n := newNap()
	cmd := command(t, r, "sleep", string(n))
	check(t, cmd.Start())
	n.await(t, 1)
	inCgroup := content(t, procFile(n.pids()[0], "cgroup")) != content(t, procFile(os.Getpid(), "cgroup"))
	check(t, cmd.Signal(os.Kill))
	res := wait(cmd)
	report := res.Sandbox
	wantEqual(t, "enforced", report.Enforced, everyLayer)
	wantEqual(t, "downgrades", len(report.Downgrades), 0)
	wantEqual(t, "a cgroup is named", strings.Contains(report.Mechanisms["resources"], "cgroup"), inCgroup)
	wantEqual(t, "the supervisor has a note", hasNote(report, "supervisor"), !inCgroup)

	text, err := json.Marshal(res)
	check(t, err)
	wantEqual(t, "a variable's value is in the Result", strings.Contains(string(text), "hunter2"), false)
	var shape struct {
		Sandbox struct{ Enforced map[string]bool }
	}
	check(t, json.Unmarshal(text, &shape))
	wantEqual(t, "layers", strings.Join(slices.Sorted(maps.Keys(shape.Sandbox.Enforced)), " "), "filesystem network privilege resources")
}
