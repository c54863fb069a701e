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
	home := tree(t, toolchain+`; mkdir -p src/project docs`)
	t.Setenv("HOME", home)
	return home
}

func TestNothingMovedOutOfAProjectIsLost(t *testing.T) {
	t.Setenv("TMPDIR", "/var/tmp") // around a grant in /tmp lies scratch space
	home := useHome(t)
	r := newRunner(t, writable(home+"/docs"))
	fails(t, r, shIn(home+"/docs", `echo work > file; mv file ..`)...)
	wantEqual(t, "the file", content(t, home+"/docs/file"), "work")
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
	succeeds(t, newRunner(t, policy.Policy{Files: policy.Files{Home: kept}}), sh(`ln -s "$1" ~/.tool`, home+"/docs")...)
	res := run(t, command(t, newRunner(t, keeping(home, kept)), home+"/.tool/bin/tool", "true")) // which is linked into the home
	wantError(t, res, hutch.SandboxUnavailable, 125, "~/.tool")
	wantEqual(t, "the link's target", outside(t, "ls", "-A", home+"/docs"), "")
}

func TestHiddenPathsHoldInAKeptHome(t *testing.T) {
	home := useHome(t)
	for _, script := range []string{"grep secret .aws/token", "rm -f .aws/token", "mv .aws moved"} {
		const layout = `mkdir .aws; echo secret > .aws/token`
		outside(t, shIn(tree(t, layout), script)...)
		p := keeping(home, tree(t, layout))
		p.Files.Hide = []string{p.Files.Home + "/.aws/token"}
		fails(t, newRunner(t, p), shIn("/home/hutch", script)...)
	}
}

func TestSandboxesShareAKeptHome(t *testing.T) {
	home, kept := useHome(t), tree(t, "")
	p := keeping(home, kept)
	p.Files.Write = append(p.Files.Write, home+"/.tool/credentials")
	r := newRunner(t, p)
	first, second := open(t, r), open(t, r)
	succeeds(t, first, home+"/.tool/bin/tool", "touch", "/home/hutch/.login")
	check(t, first.Close())
	succeeds(t, second, sh(`echo new > ~/.tool/credentials; test -e ~/.login`)...)
	wantEqual(t, "a granted file", content(t, home+"/.tool/credentials"), "new")
	check(t, second.Close())
	left, err := os.ReadDir(kept)
	if err != nil || len(left) != 1 || left[0].Name() != ".login" {
		t.Errorf("the kept home holds %v, %v", left, err)
	}
}
