//go:build linux

package conformance_test

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// These tests are of the files that the broker opens and changes for a command without namespaces.

// inDir gives the command that runs a probe in dir.
func inDir(dir, name string, args ...string) []string {
	return append(sh(`cd "$1"; shift; exec "$@"`, dir), probe(name, args...)...)
}

// readOnlyProject hides nothing, so that the command opens what it reads by itself.
func readOnlyProject(dir string) policy.Policy {
	p := guardedProject(dir)
	p.Files.Hide = nil
	return p
}

var splitProjects = map[string]func(string) policy.Policy{"read-only parts": readOnlyProject, "hidden parts": guardedProject}

func TestLandlockGuardsAWritableGrant(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	t.Run("hidden", TestHiddenPathsHoldBeneathAWritableGrant)
	t.Run("read-only", TestReadOnlyPartsHoldBeneathAWritableGrant)
	t.Run("the rest", TestTheRestOfAGuardedGrantWorks)
	if !testing.Short() && !knownToLack("namespaces") { // the emulated machine has no git, and a container runs them anyway
		t.Run("git's hooks", TestGitHooksAndConfigAreReadOnly)
		t.Run("git's layouts", TestGitGuardsEveryLayout)
		t.Run("commits", TestGitCommitsWork)
	}
	denied(t, project, func(dir string) policy.Policy { return withProbe(guardedProject(dir)) }, map[string]string{
		"by a descriptor's name": "exec 3< lock; echo new > /proc/self/fd/3", "by the directory's": "grep secret /proc/self/cwd/.env",
		"by a link of its own": "mkdir new; ln -s ../.env new/link; cat new/link", "by openat2": self + " probe openat2 open 0 0 .env | grep ok",
		"from within": "cd app/conf/keys; cat id", "listing": "ls app/conf/keys", "times": "touch -c -d 2001-01-01 lock",
		"truncate": self + " probe change truncate lock", "by a descriptor": self + " probe change fchmod app/vendor/lib/code",
	})
}

func TestLandlockRunsWhatIsBuiltBesideAHiddenFile(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, project)
	const script = `mkdir new; cp /bin/echo new; cp /bin/echo .; new/echo one > log; ./echo two >> log; (echo three > /proc/self/fd/1) | cat >> log
		mkfifo fifo; echo four > fifo & cat fifo >> log; wait; chmod 750 . app; touch . app; cat log`
	wantEqual(t, "output", succeeds(t, strict(t, guardedProject(dir)), shIn(dir, script)...), "one\ntwo\nthree\nfour")
}

// A mount would be lost here.
func TestLandlockGuardsWhatTheHostReplaces(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, project)
	const attempts = `echo ready; until [ -e replaced ]; do sleep 0.05; done
		if cat .env || cat app/conf/keys/id || (echo new > lock); then exit 1; fi`
	cmd := command(t, strict(t, guardedProject(dir)), shIn(dir, attempts)...)
	started(t, cmd)
	outside(t, shIn(dir, `echo secret > new; mv new .env; touch new; mv new lock; mv app old; cp -a old app; touch replaced`)...)
	wantOK(t, wait(cmd))
}

func TestLandlockHidesBeneathADirectoryThatWasClosed(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, project)
	s := open(t, strict(t, guardedProject(dir)))
	succeeds(t, s, "chmod", "0", dir+"/app") // the next command's rules cannot name what is in it
	succeeds(t, s, shIn(dir, `chmod 755 app; if cat app/conf/keys/id || touch app/vendor/lib/new; then exit 1; fi`)...)
}

func testBrokerIsFaithful(t *testing.T, runner func(policy.Policy) *hutch.Runner) {
	defer unix.Umask(unix.Umask(0o027)) // the host's must not show
	for name, grant := range splitProjects {
		for seed := range 3 {
			args := []string{strconv.Itoa(seed), "700"}
			want := strings.Split(outside(t, inDir(tree(t, project), "edits", args...)...), "\n")
			dir := tree(t, project)
			got := strings.Split(succeeds(t, runner(withProbe(grant(dir))), inDir(dir, "edits", args...)...), "\n")
			for i, line := range want {
				if i >= len(got) || got[i] != line {
					t.Fatalf("%s, seed %d, line %d: want %s, got %q", name, seed, i, line, got[min(i, len(got)-1)])
				}
			}
		}
	}
}

func TestLandlockBrokerIsFaithful(t *testing.T) {
	long(t)
	if withoutNamespaces(t) {
		testBrokerIsFaithful(t, func(p policy.Policy) *hutch.Runner { return strict(t, p) })
	}
}

func TestRootLandlockBrokerIsFaithful(t *testing.T) {
	long(t)
	if rootWithoutNamespaces(t) {
		testBrokerIsFaithful(t, func(p policy.Policy) *hutch.Runner { return newRunner(t, degrading(p)) })
	}
}

func TestRootLandlockBrokerHasOnlyTheGuestsRights(t *testing.T) {
	if !rootWithoutNamespaces(t) {
		return
	}
	check(t, syscall.Setgroups([]int{0}))
	dir := socketDir(t)
	outside(t, shIn(dir, project+`; chown -R 65534:65534 .; chmod 755 .; mkdir -m 770 shut; echo secret > group; chmod 660 group`)...)
	r := strict(t, guardedProject(dir))
	wantEqual(t, "the owner", succeeds(t, r, shIn(dir, "mkdir new; touch new/file; stat -c %u:%g new/file")...), "65534:65534")
	for _, script := range []string{"cat group", "ls shut", "touch new; mv new shut/new"} {
		fails(t, r, shIn(dir, script)...)
	}
}

func TestLandlockGuardsHoldInARace(t *testing.T) {
	long(t)
	if !withoutNamespaces(t) {
		return
	}
	const layout = "mkdir shut; echo secret > shut/file"
	state := func(dir string) string {
		return outside(t, shIn(dir, "cat shut/file 2>&1 || :; stat -c '%a %h' shut/file 2>&1 || :")...)
	}
	for _, way := range []string{"memory", "link", "descriptor"} {
		for _, call := range []string{"read", "write", "chmod", "unlink", "rename", "link"} {
			t.Run(way+" "+call, func(t *testing.T) {
				// A directory that the command makes has no rule, so the calls in it are the broker's.
				race := func(dir string) []string {
					return shIn(dir, fmt.Sprintf("mkdir made; touch made/file; exec %s probe race %s %s made/file shut/file", self, way, call))
				}
				dir := tree(t, layout)
				before := state(dir)
				if outside(t, race(dir)...) == "true false" && state(dir) == before {
					t.Fatal("without a sandbox the race was never won")
				}
				dir = tree(t, layout)
				p := withProbe(writable(dir))
				if call == "read" || call == "link" {
					p.Files.Hide = []string{dir + "/shut"}
				} else {
					p.Files.Read = append(p.Files.Read, dir+"/shut")
				}
				wantEqual(t, "some call succeeded, and some gave the secret", succeeds(t, strict(t, p), race(dir)...), "true false")
				wantEqual(t, "the guarded file", state(dir), before)
			})
		}
	}
}

// hostTerminal opens a pty with a secret waiting at its slave, and gives that slave's name.
func hostTerminal(t *testing.T) string {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	t.Cleanup(func() { _ = master.Close() })
	index, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	check(t, err, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	name := fmt.Sprint("/dev/pts/", index)
	slave, err := os.OpenFile(name, os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	t.Cleanup(func() { _ = slave.Close() })
	_, err = master.WriteString(strings.Repeat("secret\n", 20))
	check(t, err)
	return name
}

func TestLandlockGivesOwnFilesAndNotTheHostsInARace(t *testing.T) {
	long(t)
	if !withoutNamespaces(t) {
		return
	}
	t.Setenv("WORD", "secret")
	shared := "/dev/shm/conformance-" + string(newNap())
	check(t, os.WriteFile(shared, []byte("secret"), 0o600))
	defer func() { _ = os.Remove(shared) }()
	stranger := command(t, newRunner(t, policy.Policy{}), sh(`echo $$; exec sh -c 'sleep 100; :' secret`)...)
	for name, pair := range map[string][2]string{
		"another sandbox's process": {"/proc/self/cmdline", "/proc/" + started(t, stranger) + "/cmdline"},
		"a terminal":                {"/dev/ptmx", hostTerminal(t)},
		"shared memory":             {"/etc/passwd", shared},
	} {
		size := max(len(pair[0]), len(pair[1]))
		for i, name := range pair {
			pair[i] = strings.Repeat("/", size-len(name)) + name
		}
		race := probe("race", "memory", "read", pair[0], pair[1])
		wantEqual(t, name+" in the control", outside(t, race...), "true true")
		for _, p := range []policy.Policy{{}, guardedProject(tree(t, project))} {
			wantEqual(t, name, succeeds(t, strict(t, withProbe(p)), race...), "true false")
		}
	}
}

func TestLandlockGivesWhatProgramsExpect(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	name := "/dev/shm/conformance-" + string(newNap())
	for _, p := range []policy.Policy{{}, guardedProject(tree(t, project))} {
		eachMode(t, p, func(t *testing.T, in commander) {
			wantEqual(t, "the user", succeeds(t, in, "id", "-un"), "hutch")
			succeeds(t, in, sh(`grep -q ":$HOME:" /etc/passwd; grep -q localhost /etc/hosts`)...)
			wantEqual(t, "shared memory", succeeds(t, in, sh(`echo text > "$1"; cat "$1"`, name)...), "text")
			wantEqual(t, "the host has that file", exists(name), false)
			succeeds(t, in, sh(`sleep 20 & until grep -q sleep /proc/$!/cmdline; do :; done; cat /proc/$!/maps /proc/self/status; ls /proc/$!/fd; kill $!`)...)
			succeeds(t, in, sh(`cat /proc/$$/exe > /dev/null; cd /proc/$$; cat status`)...)
			for _, script := range []string{"cat /proc/$PPID/maps", "cat /proc/self/net/tcp", "cat /proc/self/pagemap", "echo 1 > /proc/self/oom_score_adj"} {
				fails(t, in, sh(script)...)
			}
			if !testing.Short() { // the emulated machine has no script(1)
				wantEqual(t, "a new terminal", succeeds(t, in, "script", "-qec", `head -c0 < /dev/tty && echo text > "$(tty)"`, "/dev/null"), "text")
			}
		})
	}
}

// standInForBun lays out a bun that is Python, and gives its name.
func standInForBun(t *testing.T) string {
	return tree(t, `cp "$(realpath /usr/bin/python3)" bun`) + "/bun"
}

// listAsBun lists each of its arguments that it can.
const listAsBun = `
import os, sys
for name in sys.argv[1:]:
    try: print(*os.listdir(os.open(name, os.O_DIRECTORY)))
    except OSError as error: print(error.strerror)
`

func TestLandlockShowsBunOnlyTheWayToAGrant(t *testing.T) {
	long(t)
	if !withoutNamespaces(t) {
		return
	}
	dir, bun := tree(t, "mkdir project other"), standInForBun(t)
	r := strict(t, writable(dir+"/project"))
	list := []string{bun, "-c", listAsBun, dir, dir + "/other"}
	wantEqual(t, "the control's entries", len(strings.Fields(outside(t, list...))), 2)
	wantEqual(t, "the directories", succeeds(t, r, list...), "project\nPermission denied")
	blocked(t, r, "tar", "-C", dir, "-cf", "/dev/null", "project") // or it would archive a link
}

// The broker is not bound by Landlock, so it must trust nothing in scratch space.
func TestLandlockFollowsNoLinkInScratchSpace(t *testing.T) {
	long(t)
	if !withoutNamespaces(t) {
		return
	}
	dir, bun := tree(t, "mkdir tmp open private; echo secret | tee open/secret > private/secret"), standInForBun(t)
	t.Setenv("TMPDIR", dir+"/tmp")
	for target, want := range map[string]string{"open": "secret secret", "private": "Permission denied none"} {
		s := open(t, strict(t, writable(dir+"/tmp", dir+"/open")))
		succeeds(t, s, sh(`cd "$TMPDIR/.."; for name in shm own/above-*; do rm -r "$name"; ln -s "$1" "$name"; done`, dir+"/"+target)...)
		got := succeeds(t, s, bun, "-c", listAsBun, dir) + " " + succeeds(t, s, sh("cat /dev/shm/secret || echo none")...)
		wantEqual(t, "what links to "+target+" give", got, want)
	}
}

// A shell's handler for SIGCHLD restarts no call, and the shell takes a directory that it failed to open for empty.
func TestLandlockExpandsEveryPatternAmidSignals(t *testing.T) {
	long(t)
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, project)
	p := policy.Policy{Files: policy.Files{Write: []string{dir}, Hide: []string{dir + "/.env"}}}
	succeeds(t, strict(t, p), shIn(dir, `twenty=$(seq 20); for i in $(seq 400); do /bin/true & for j in $twenty; do set -- app/*; test $# = 2; done; wait; done`)...)
}

func TestLandlockHintsAtTmp(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	name := "/tmp/conformance-" + string(newNap())
	defer func() { _ = os.Remove(name) }()
	r := strict(t, policy.Policy{})
	for script, want := range map[string]string{
		`echo > "$1"`: "--write /tmp", `touch "$1" 2> /dev/null`: "--write /tmp", `mkdir -p "$TMPDIR/a"; touch "$TMPDIR/b"; false`: "",
	} {
		var got string
		for _, denial := range run(t, command(t, r, sh(script, name)...)).Denials {
			got += denial.Hint
		}
		wantEqual(t, script, got, want)
	}
}

func TestLandlockKeepsAnOpenersMemoryClosed(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	const script = `"$1" probe openat2 open 0 0 /usr > /dev/null; opener=$(dirname "$(grep -sl hutch-opener /proc/[0-9]*/comm)")
		grep -q hutch-opener "$opener/comm"; if true < "$opener/mem" || cat "$opener/maps" || cat "$opener/environ"; then exit 1; fi; true < /proc/$$/mem`
	succeeds(t, strict(t, withProbe(policy.Policy{})), sh(script, self)...)
}

func TestLandlockKillsATracerThatHoldsItsParent(t *testing.T) {
	long(t)
	if !withoutNamespaces(t) {
		return
	}
	eachMode(t, withProbe(policy.Policy{}), func(t *testing.T, in commander) {
		n := newNap()
		// With so much memory the parent is slow to die, and its child is not yet an orphan when the reaper looks.
		const parent = `big=$(head -c 100M /dev/zero | tr '\0' x); "$1" probe hold $$ "$2" & wait`
		cmd := command(t, in, sh(`sh -c "$1" sh "$2" "$3" & wait`, parent, self, string(n))...)
		check(t, cmd.Start())
		n.await(t, 1)
		check(t, cmd.Signal(os.Kill))
		wantEqual(t, "killVerified", wait(cmd).KillVerified, true)
		wantEqual(t, "survivors", len(n.pids()), 0)
	})
}

func TestLandlockFloodTakesLittleOfTheHost(t *testing.T) {
	long(t)
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, project)
	const pipeOfStarted = 2
	files, goroutines := testenv.Descriptors(t)+pipeOfStarted, runtime.NumGoroutine()
	r := strict(t, withProbe(guardedProject(dir)), hutch.WithCapacity(4, 4))
	flooding := command(t, r, shIn(dir, "mkfifo fifo; exec "+self+" probe flood 60")...)
	started(t, flooding)
	for range 10 {
		succeeds(t, r, shIn(dir, "mkdir other; touch other/file; rm -r other")...)
		if more := testenv.Descriptors(t) - files; more > 200 || runtime.NumGoroutine() > goroutines+100 {
			t.Fatalf("the host has %d more descriptors, and %d goroutines", more, runtime.NumGoroutine())
		}
	}
	check(t, r.Close())
	wait(flooding)
	eventually(t, "the broker has let go", func() bool { return testenv.Descriptors(t) <= files && runtime.NumGoroutine() <= goroutines })
}

// A container's runtime may hold the one listener that a process can have.
func TestLandlockRefusesGuardsWithoutAListener(t *testing.T) {
	if !withoutNamespaces(t) || !testenv.InChild(t, &syscall.SysProcAttr{}) {
		return
	}
	check(t, takeListener())
	dir := tree(t, project)
	succeeds(t, strict(t, writable(dir)), shIn(dir, ": > new")...)
	wantError(t, run(t, command(t, strict(t, guardedProject(dir)), "true")), hutch.SandboxUnavailable, 125, "the one seccomp listener")
	res := run(t, command(t, newRunner(t, degrading(guardedProject(dir))), shIn(dir, ": > newer")...))
	wantOK(t, res)
	wantDowngrade(t, res.Sandbox, "filesystem")
}
