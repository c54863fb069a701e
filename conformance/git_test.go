//go:build linux

package conformance_test

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// useGit gives git a configuration of the test's own.
func useGit(t *testing.T) {
	testenv.Program(t, "git")
	t.Setenv("HOME", tree(t, `printf '[user]\nname = Test\nemail = test@example.com\n[protocol "file"]\nallow = always\n' > .gitconfig`))
	t.Setenv("XDG_CONFIG_HOME", "")
}

const repository = `git init -q -b main; mkdir -p .git/hooks; echo : > .git/hooks/pre-push; git commit -q --allow-empty -m first; `

func whole(dir string) policy.Policy { return writable(dir) }

func TestGitHooksAndConfigAreReadOnly(t *testing.T) {
	long(t)
	useGit(t)
	denied(t, repository, whole, map[string]string{
		"new hook": "echo : > .git/hooks/post-commit", "old hook": "echo : >> .git/hooks/pre-push",
		"append to config": "echo >> .git/config", "git config": "git config core.fsmonitor true",
		"rename hooks": "mv .git/hooks .git/moved", "rename .git": "mv .git moved", "hard link": "ln .git/config link",
	})
}

func TestGitGuardsEveryLayout(t *testing.T) {
	long(t)
	useGit(t)
	const (
		nested    = `mkdir -p a/b; cd a/b; ` + repository
		submodule = `mkdir origin; (cd origin; ` + repository + `); ` + repository + `git submodule -q add "$PWD/origin" sub`
		workTree  = repository + `git worktree add -q second`
		hooksPath = repository + `mkdir -p tools/hooks; git config core.hooksPath tools/hooks`
	)
	for name, c := range map[string]struct{ layout, script string }{
		"nested repository":       {nested, "echo >> a/b/.git/config"},
		"nested, renamed":         {nested, "mv a moved"},
		"bare repository":         {`git init -q --bare bare; mkdir -p bare/hooks`, "touch bare/hooks/update"},
		"submodule config":        {submodule, "echo >> .git/modules/sub/config"},
		"submodule hooks":         {submodule + `; mkdir -p .git/modules/sub/hooks`, "touch .git/modules/sub/hooks/post-commit"},
		"submodule pointer":       {submodule, "echo gitdir: elsewhere > sub/.git"},
		"work tree pointer":       {workTree, "echo gitdir: elsewhere > second/.git"},
		"work tree commondir":     {workTree, "echo elsewhere > .git/worktrees/second/commondir"},
		"hooksPath":               {hooksPath, "touch tools/hooks/post-commit"},
		"hooksPath, renamed":      {hooksPath, "mv tools moved"},
		"included config":         {repository + `touch shared.cfg; git config include.path ../shared.cfg`, "echo >> shared.cfg"},
		"hook that is a link":     {repository + `touch lint; ln -s ../../lint .git/hooks/pre-commit`, "echo : >> lint"},
		"hooks that are a link":   {repository + `mv .git/hooks kept; ln -s ../kept .git/hooks`, "rm .git/hooks"},
		"separate git directory":  {`git init -q --separate-git-dir store .`, "echo >> store/config"},
		"work tree's own config":  {repository + `git config extensions.worktreeConfig true; git config --worktree a.b c`, "echo >> .git/config.worktree"},
		"hooksPath in an include": {repository + `mkdir h; printf '[core]\nhooksPath = h\n' > more; git config include.path ../more`, "touch h/post-commit"},
	} {
		denied(t, c.layout, whole, map[string]string{name: c.script})
	}
}

func TestGitCommitsWork(t *testing.T) {
	useGit(t)
	dir := tree(t, repository+`git worktree add -q second`)
	const commit = `echo x > file; git add file; git commit -q -m inside; `
	succeeds(t, newRunner(t, writable(dir)), shIn(dir, `git checkout -q -b topic; `+commit+`cd second; `+commit+`git gc -q`)...)
	wantEqual(t, "the log", outside(t, shIn(dir, `git log -1 --format='%an %s' topic; git log -1 --format=%s second --`)...), "Test inside\ninside")
}

func TestGitHooksCanBeGrantedByName(t *testing.T) {
	long(t)
	useGit(t)
	dir := tree(t, repository)
	named := writable(dir, dir+"/.git/hooks")
	plant := shIn(dir, "echo : > .git/hooks/post-commit")
	wantFailed(t, narrowed(t, newRunner(t, writable(dir)), named, plant...)) // only the Runner's policy can name them
	r := newRunner(t, named)
	succeeds(t, r, plant...)
	fails(t, r, shIn(dir, "echo >> .git/config")...)
}

func TestGitCannotBeSentToOtherHooks(t *testing.T) {
	long(t)
	useGit(t)
	const redirect = `cp -r .git other; echo ../other > .git/commondir
		printf '#!/bin/sh\ntouch hook-ran\n' > other/hooks/post-commit; chmod +x other/hooks/post-commit`
	hookRuns := func(dir string) bool {
		outside(t, shIn(dir, "git commit -q --allow-empty -m next")...)
		return exists(dir + "/hook-ran")
	}
	wantEqual(t, "the hook runs in the control", hookRuns(tree(t, repository+redirect)), true)
	dir := tree(t, repository)
	res := run(t, command(t, newRunner(t, writable(dir)), shIn(dir, redirect)...))
	wantEqual(t, "the guest's hook runs", hookRuns(dir), false)
	wantEqual(t, "denials", len(res.Denials), 1)
}
