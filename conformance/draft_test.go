//go:build linux

package conformance_test

import (
	"context"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// withDrafts is inChild, with a store of the test's own.
func withDrafts(t *testing.T) bool {
	t.Helper()
	needsNamespaces(t)
	if !testenv.InChild(t, nil) {
		return false
	}
	newDraftStore(t)
	return true
}

func newDraftStore(t *testing.T) string {
	store := tree(t, "")
	t.Setenv(layer.Variable, store)
	t.Cleanup(func() { check(t, layer.RemoveAll(store)) }) // overlayfs leaves a directory that nobody may enter
	return store
}

// drafting gives commands that have sandboxes of their own, and all use one draft.
type drafting struct {
	*hutch.Runner
	name string
	size policy.Size
}

func (d drafting) Command(ctx context.Context, name string, args ...string) *hutch.Cmd {
	cmd := d.Runner.Command(ctx, name, args...)
	cmd.Draft, cmd.DraftSize = d.name, d.size
	return cmd
}

func inDraft(t *testing.T, name string, files policy.Files) drafting {
	return drafting{Runner: newRunner(t, policy.Policy{Files: files}, hutch.WithPool(0)), name: name}
}

// stateOf describes a tree, down to the times at which its files last changed in any way.
func stateOf(t *testing.T, dir string) string {
	return outside(t, sh(`find "$1" -printf '%p %y %m %s %C@\n' | sort`, dir)...)
}

func changesIn(dir string, res *hutch.Result) string {
	var list []string
	for _, change := range res.Changes {
		list = append(list, string(change.Kind)+" "+strings.TrimPrefix(change.Path, dir+"/"))
	}
	return strings.Join(list, ", ")
}

func TestDraftTakesEveryWrite(t *testing.T) {
	if !withDrafts(t) {
		return
	}
	const odd = `a,b:c\ d` // these separate overlayfs's options
	const layout = `mkdir -p 'a,b:c\ d' p/src p/ro/rw; echo old | tee p/edit p/mode p/src/a p/ro/file alone`
	const work = `echo new >p/edit; chmod 755 p/mode; rm -r p/src; touch p/ro/rw/made 'a,b:c\ d'/made; echo new >>alone`
	grants := func(dir string) policy.Files {
		return policy.Files{Write: []string{dir + "/p", dir + "/p/ro/rw", dir + "/alone", dir + "/" + odd}, Read: []string{dir + "/p/ro"}}
	}
	control := tree(t, layout)
	before := stateOf(t, control)
	res := run(t, command(t, inDraft(t, "", grants(control)), shIn(control, work)...))
	if wantOK(t, res); stateOf(t, control) == before || res.Changes != nil {
		t.Fatalf("without a draft nothing changed, or there are changes: %v", res.Changes)
	}

	dir := tree(t, layout)
	before = stateOf(t, dir)
	d := inDraft(t, "work", grants(dir))
	res = run(t, command(t, d, shIn(dir, work)...))
	wantOK(t, res)
	wantEqual(t, "the report's draft", res.Sandbox.Draft, "work")
	wantEqual(t, "changes", changesIn(dir, res), "added "+odd+"/made, modified alone, modified p/edit, modified p/mode, added p/ro/rw/made, deleted p/src/a")
	const look = `test ! -e p/src; test -e p/ro/rw/made; echo $(cat p/edit alone)`
	wantEqual(t, "what the next run sees", succeeds(t, d, shIn(dir, look)...), "new old new")
	fails(t, d, shIn(dir, "echo new >p/ro/file")...)

	reader := inDraft(t, "work", policy.Files{Read: []string{dir}})
	wantEqual(t, "what a reader sees", succeeds(t, reader, shIn(dir, look)...), "new old new")
	fails(t, reader, shIn(dir, "touch p/edit || touch alone")...)
	wantEqual(t, "what a narrower run sees", succeeds(t, inDraft(t, "work", policy.Files{Write: []string{dir + "/p/edit"}}), shIn(dir, "echo er >>p/edit; echo $(cat p/edit)")...), "new er")
	wantEqual(t, "what another draft sees", succeeds(t, inDraft(t, "other", grants(dir)), "cat", dir+"/p/edit"), "old")
	wantEqual(t, "the host's files", stateOf(t, dir), before)
}

func TestDraftAndTheHome(t *testing.T) {
	if !withDrafts(t) {
		return
	}
	home, kept := tree(t, "echo old >.toolrc"), tree(t, "")
	t.Setenv("HOME", home)
	d := inDraft(t, "home", policy.Files{Write: []string{home + "/.toolrc"}, Home: kept})
	wantEqual(t, "the file by its own name", succeeds(t, d, sh(`echo new >~/.toolrc; echo stays >~/note; cat "$1"`, home+"/.toolrc")...), "new")
	wantEqual(t, "the host's file", content(t, home+"/.toolrc"), "old")
	wantEqual(t, "the kept home's file", content(t, kept+"/note"), "stays")
	d = inDraft(t, "around", policy.Files{Write: []string{kept}, Home: kept + "/inner"})
	wantError(t, run(t, command(t, d, sh("touch ~/unreviewed")...)), hutch.SpawnFailed, 125, "name a directory elsewhere")
	wantEqual(t, "a home was made in the drafted grant", exists(kept+"/inner"), false)
}

func TestDraftInASession(t *testing.T) {
	if !withDrafts(t) {
		return
	}
	dir := tree(t, "")
	s, err := newRunner(t, writable(dir)).OpenWith(t.Context(), hutch.SessionOptions{Draft: "session"})
	check(t, err)
	defer func() { _ = s.Close() }()
	if res := run(t, command(t, s, "true")); res.Changes == nil || len(res.Changes) > 0 {
		t.Errorf("an empty draft has the changes %#v", res.Changes)
	}
	wantEqual(t, "changes", changesIn(dir, run(t, command(t, s, "touch", dir+"/a"))), "added a")
	ctx, cancel := context.WithCancel(t.Context())
	cmd := s.Command(ctx, "sh", "-c", `touch "$0/b"; echo ready; exec sleep 60`, dir)
	started(t, cmd)
	cancel()
	wantEqual(t, "changes after a cancel", changesIn(dir, wait(cmd)), "added a, added b")
	wantEqual(t, "the host has the file", exists(dir+"/a"), false)
}

func TestDraftLeavesStreamsWorking(t *testing.T) {
	if !withDrafts(t) {
		return
	}
	dir := tree(t, "mkfifo pipe")
	t.Chdir(dir) // a socket's name must be short
	listener, err := net.Listen("unix", "socket")
	check(t, err)
	defer func() { _ = listener.Close() }()
	pipe, err := os.OpenFile("pipe", os.O_RDWR, 0)
	check(t, err)
	defer func() { _ = pipe.Close() }()
	d := inDraft(t, "streams", policy.Files{Write: []string{dir, dir + "/pipe", dir + "/socket"}})
	succeeds(t, d, sh("echo hi >pipe; test -S socket")...)
	wantEqual(t, "what came through the pipe", outside(t, "head", "-n1", "pipe"), "hi")
	fails(t, d, sh("chmod 777 pipe || chmod 777 socket")...)
}

const guardedTree = `git init -q .; mkdir -p conf/deep; echo secret | tee .env conf/deep/key`

func hiding(dir string) policy.Files {
	return policy.Files{Write: []string{dir}, Hide: []string{dir + "/.env", dir + "/conf/deep/key"}}
}

func TestDraftKeepsGuardsAndHiddenPaths(t *testing.T) {
	if !withDrafts(t) {
		return
	}
	dir := tree(t, guardedTree)
	d := inDraft(t, "guards", hiding(dir))
	for _, script := range []string{
		"grep secret .env", "grep secret conf/deep/key", "rm .env", "mv conf moved", "rm -r conf/deep",
		"touch .git/hooks/pre-commit", "echo >>.git/config", "mv .git moved",
	} {
		outside(t, shIn(tree(t, guardedTree), script)...)
		fails(t, d, shIn(dir, script)...)
	}
	// Without a draft the kernel would detach the cover.
	s, err := d.OpenWith(t.Context(), hutch.SessionOptions{Draft: d.name})
	check(t, err)
	defer func() { _ = s.Close() }()
	outside(t, shIn(dir, "cp .env saved; mv saved .env")...)
	fails(t, s, shIn(dir, "grep secret .env")...)
}

func TestDraftThatChangedProtectedNames(t *testing.T) {
	long(t)
	if !withDrafts(t) {
		return
	}
	target := tree(t, "mkdir deep; echo mine >deep/key")
	before := stateOf(t, target)
	for name, c := range map[string]struct{ earlier, check, refusal string }{
		"removed":  {earlier: "rm -r .env conf", check: "test ! -e .env; test ! -e conf"},
		"remade":   {earlier: "rm -r conf; mkdir -p conf/deep", check: "test ! -e conf/deep/key"},
		"edited":   {earlier: "echo more | tee -a .env conf/deep/key", check: "test ! -s .env; test ! -s conf/deep/key"},
		"retyped":  {earlier: "rm -r .env conf; mkdir .env; echo secret >.env/a; touch conf", check: "test -d .env; test ! -e .env/a; test -f conf"},
		"closed":   {earlier: "chmod 0 conf", check: "chmod 700 conf; test ! -s conf/deep/key"},
		"linked":   {earlier: "mv .env moved; ln -s moved .env", refusal: "cannot hide"},
		"diverted": {earlier: "rm -r conf; ln -s " + target + " conf", refusal: "cannot hide"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := tree(t, guardedTree)
			succeeds(t, inDraft(t, name, policy.Files{Write: []string{dir}}), shIn(dir, c.earlier)...)
			res := run(t, command(t, inDraft(t, name, hiding(dir)), shIn(dir, c.check)...))
			if c.refusal != "" {
				wantError(t, res, hutch.SpawnFailed, 125, c.refusal)
			} else {
				wantOK(t, res)
			}
		})
	}

	// The host gains a repository and a directory where the draft has links.
	dir := tree(t, "")
	d := inDraft(t, "late", policy.Files{Write: []string{dir}})
	succeeds(t, d, sh(`ln -s "$1" "$2/.git"; ln -s "$1" "$2/sub"`, target, dir)...)
	outside(t, shIn(dir, "git init -q .; mkdir sub")...)
	succeeds(t, d, shIn(dir, "test -L .git; test ! -e .git/deep")...)
	wantError(t, run(t, command(t, inDraft(t, "late", policy.Files{Write: []string{dir + "/sub"}}), "true")), hutch.SpawnFailed, 125, "removed or replaced")
	wantEqual(t, "the links' target", stateOf(t, target), before)
}

func TestDraftTellsOfHarmToItsIndex(t *testing.T) {
	long(t)
	if !withDrafts(t) {
		return
	}
	dir := tree(t, guardedTree+"; git add .")
	res := run(t, command(t, inDraft(t, "index", hiding(dir)), shIn(dir, "git rm -qf --cached .env")...))
	wantOK(t, res)
	wantNote(t, res.Sandbox, "now has what was hidden as emptied or removed")
}

func TestStoreIsHidden(t *testing.T) {
	if withDrafts(t) {
		home := tree(t, "")
		t.Setenv("HOME", home)
		t.Setenv(layer.Variable, "")
		defer func() { check(t, layer.RemoveAll(home+"/.local")) }()
		d := inDraft(t, "home", policy.Files{Write: []string{home}})
		succeeds(t, d, shIn(home, `echo drafted >file; test -z "$(ls `+layer.InHome+`)"`)...) // the run that makes the store
		blocked(t, d, "cat", home+"/"+layer.InHome+"/drafts/home/draft.json")
		testStoreIsHidden(t)
	}
}

func TestLandlockHidesTheStore(t *testing.T) {
	if withoutNamespaces(t) {
		testStoreIsHidden(t)
	}
}

func testStoreIsHidden(t *testing.T) {
	dir := tree(t, "mkdir -p in/store; echo secret | tee in/other in/store/file")
	t.Setenv(layer.Variable, dir+"/in/store")
	for _, p := range []policy.Policy{readable(dir), writable(dir)} {
		r := newRunner(t, p, hutch.WithPool(0))
		succeeds(t, r, "grep", "secret", dir+"/in/other")
		blocked(t, r, "grep", "secret", dir+"/in/store/file")
		fails(t, r, shIn(dir, "touch in/store/planted || mv in moved")...)
	}
}
