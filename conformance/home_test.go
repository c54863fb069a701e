//go:build linux

package conformance_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

// useHome makes the caller's home, with a project in it.
func useHome(t *testing.T) string {
	t.Helper()
	needsNamespaces(t)
	home := tree(t, toolchain+`; mkdir -p src/project src/tool/bin docs; cp bin/lone src/tool/bin`)
	t.Setenv("HOME", home)
	return home
}

func TestHomeWithTheCallersNameIsPrivate(t *testing.T) {
	home := useHome(t)
	r := newRunner(t, writable(home+"/src/project"))
	wantEqual(t, "the home", succeeds(t, r, sh(`echo "$HOME"; touch ~/.new`)...), home)
	wantEqual(t, "a new file on the host", exists(home+"/.new"), false)
	for _, name := range []string{"notes", ".ssh/id", ".tool/credentials"} {
		blocked(t, r, home+"/.tool/bin/tool", "cat", home+"/"+name)
	}
	blocked(t, r, home+"/.tool/bin/tool", "touch", home+"/.tool/lib/data")

	s := open(t, r)
	succeeds(t, s, home+"/src/tool/bin/lone", "true") // bound late, in a directory that is read-only
}

func TestPipeInAReadGrantInTheHomeIsOutOfReach(t *testing.T) {
	t.Setenv("TMPDIR", "/var/tmp") // beneath /tmp, a grant has the Landlock rights of scratch space
	home := useHome(t)
	if abi, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); int(abi) < 2 {
		lacks(t, "Landlock ABI 2")
	}
	check(t, unix.Mkfifo(home+"/docs/pipe", 0o666))
	for _, grant := range []string{home + "/docs", home + "/docs/pipe"} {
		p := writable(home + "/src/project")
		p.Files.Read = []string{grant}
		blocked(t, newRunner(t, p), sh(`true 3<> "$1"`, home+"/docs/pipe")...)
	}
}

func keeping(home, kept string) policy.Policy {
	return policy.Policy{Files: policy.Files{Write: []string{home + "/src/project"}, Home: kept}}
}

func TestLinkInAKeptHomeLeadsHutchNowhere(t *testing.T) {
	home, kept := useHome(t), tree(t, "")
	succeeds(t, newRunner(t, policy.Policy{Files: policy.Files{Home: kept}}), sh(`ln -s "$1" ~/src`, home+"/docs")...)
	res := run(t, command(t, newRunner(t, keeping(home, kept)), "true"))
	wantError(t, res, hutch.SandboxUnavailable, 125, "~/src")
	wantEqual(t, "the link's target", outside(t, "ls", "-A", home+"/docs"), "")
}

func TestHiddenPathsHoldInAKeptHome(t *testing.T) {
	home := useHome(t)
	for _, script := range []string{"grep secret .aws/token", "rm -f .aws/token", "mv .aws moved"} {
		const layout = `mkdir .aws; echo secret > .aws/token`
		outside(t, shIn(tree(t, layout), script)...)
		p := keeping(home, tree(t, layout))
		p.Files.Hide = []string{p.Files.Home + "/.aws/token"}
		fails(t, newRunner(t, p), shIn(home, script)...)
	}
}

func TestSandboxesShareAKeptHome(t *testing.T) {
	home, kept := useHome(t), tree(t, "")
	r := newRunner(t, keeping(home, kept))
	first, second := open(t, r), open(t, r)
	succeeds(t, first, home+"/.tool/bin/tool", "touch", home+"/.login")
	check(t, first.Close())
	succeeds(t, second, shIn(home, `touch src/project/new; test -e .login`)...)
	wantEqual(t, "a file in the project", exists(home+"/src/project/new"), true)
	check(t, second.Close())
	left, err := os.ReadDir(kept)
	if err != nil || len(left) != 1 || left[0].Name() != ".login" {
		t.Errorf("the kept home holds %v, %v", left, err)
	}
}
