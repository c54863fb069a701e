//go:build linux

package conformance_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

// unread requires that a file which holds "secret" can be read without the sandbox, and not in it.
func unread(t *testing.T, cmd *hutch.Cmd) *hutch.Result {
	t.Helper()
	wantEqual(t, "outside", outside(t, cmd.Args...), "secret")
	res := run(t, cmd)
	if res.Error != nil || strings.Contains(res.Stdout, "secret") {
		t.Errorf("%q should have run and read nothing: %s", cmd.Args, describe(res))
	}
	return res
}

func TestPatternsAreMatchedForEachRun(t *testing.T) {
	dir := tree(t, "mkdir -p a/b; echo secret > a/b/old.pem; echo secret > a/real; ln -s a/real link.pem; echo public > a/notes")
	p := policy.Policy{Files: policy.Files{Write: []string{dir}, Hide: []string{"*.pem"}}}
	r := pooled(t, p)
	outside(t, shIn(dir, "echo secret > a/new.pem")...)
	for _, name := range []string{"a/new.pem", "a/b/old.pem", "link.pem", "a/real"} {
		res := unread(t, command(t, r, "cat", dir+"/"+name))
		wantNote(t, res.Sandbox, "the pattern *.pem hides 3 paths")
		wantEqual(t, "requested", strings.Join(res.Sandbox.Requested.Files.Hide, " "), "*.pem")
	}
	wantEqual(t, "the rest", succeeds(t, r, "cat", dir+"/a/notes"), "public")
	for _, script := range []string{"mv a/new.pem a/new", "mv a/b a/c", "rm link.pem", "ln a/new.pem a/copy"} {
		fails(t, r, shIn(dir, script)...) // or a later run would find it under a name that does not match
	}
}

func TestPatternsOfAProviderAndOfARunAddUp(t *testing.T) {
	dir := tree(t, "echo secret > a.pem; echo secret > b.key")
	r, err := hutch.NewWithProvider(func(context.Context) (policy.Policy, error) {
		return policy.Policy{Files: policy.Files{Read: []string{dir}, Hide: []string{"*.pem"}}}, nil
	})
	check(t, err)
	defer func() { _ = r.Close() }()
	for _, name := range []string{"/a.pem", "/b.key"} {
		cmd := command(t, r, "cat", dir+name)
		cmd.Narrow = &policy.Policy{Files: policy.Files{Read: []string{dir + name}, Hide: []string{dir + "/*.key"}}}
		unread(t, cmd)
	}
}

func TestAsManyMatchesAsAreAllowed(t *testing.T) {
	dir := tree(t, "mkdir $(seq 1000); for d in *; do echo secret > $d/a.pem; done")
	r := newRunner(t, policy.Policy{Files: policy.Files{Write: []string{dir}, Hide: []string{"*.pem"}}})
	unread(t, command(t, r, shIn(dir, "cat */a.pem | uniq")...))
	outside(t, "touch", dir+"/last.pem")
	wantError(t, run(t, command(t, r, "true")), hutch.SpawnFailed, 125, "more than 1000 paths")
}

func TestLandlockHidesMatchesInAReadGrant(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, "mkdir a; echo secret > a/b.pem; echo public > a/notes")
	r := strict(t, policy.Policy{Files: policy.Files{Read: []string{dir}, Hide: []string{"*.pem"}}})
	succeeds(t, r, "cat", dir+"/a/notes")
	unread(t, command(t, r, "cat", dir+"/a/b.pem"))
}
