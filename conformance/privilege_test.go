//go:build linux

package conformance_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

func procFile(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// eachMode runs test in a sandbox for one command and in a Session, which start commands in different ways.
func eachMode(t *testing.T, p policy.Policy, test func(*testing.T, commander)) {
	t.Run("command", func(t *testing.T) { test(t, newRunner(t, p)) })
	t.Run("session", func(t *testing.T) { test(t, open(t, newRunner(t, p))) })
}

func TestNoCapabilities(t *testing.T) {
	t.Parallel()
	eachMode(t, policy.Default(), func(t *testing.T, in commander) {
		const none = "0000000000000000"
		status := succeeds(t, in, "cat", "/proc/self/status")
		for _, key := range []string{"CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb", "SigBlk", "SigIgn"} {
			if key != "CapBnd" || !bare || os.Geteuid() == 0 { // an ordinary user cannot empty it, and no_new_privs makes up for that
				wantEqual(t, key, field(status, key), none)
			}
		}
		wantEqual(t, "NoNewPrivs", field(status, "NoNewPrivs"), "1")
		wantEqual(t, "Seccomp", field(status, "Seccomp"), "2")
	})
}

func TestEveryNamespaceIsNew(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	read := shIn("/proc/self/ns", "readlink user mnt pid ipc uts cgroup net")
	host, guest := strings.Fields(outside(t, read...)), strings.Fields(succeeds(t, newRunner(t, policy.Default()), read...))
	if len(guest) != 7 || slices.ContainsFunc(guest, func(ns string) bool { return slices.Contains(host, ns) }) {
		t.Errorf("the host has %q, and the guest %q", host, guest)
	}
}

func TestHostProcessesAreOutOfReach(t *testing.T) {
	t.Parallel()
	r, pid := newRunner(t, policy.Default()), strconv.Itoa(os.Getpid())
	blocked(t, r, sh(`kill -0 "$1"`, pid)...)
	blocked(t, r, "cat", "/proc/"+pid+"/cmdline")
	blocked(t, r, probe("shmstat", segment(t))...)
}

// segment makes a System V shared memory segment that anyone may read.
func segment(t *testing.T) string {
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o644)
	check(t, err)
	t.Cleanup(func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) })
	return strconv.Itoa(id)
}

func TestInitCannotBeKilledOrRead(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	s := open(t, newRunner(t, policy.Default()))
	// The check keeps the signals away from the host's init, should there be no namespace.
	succeeds(t, s, sh(`test "$(cat /proc/1/comm)" = hutch-init; kill -STOP 1; kill -TERM 1; kill -KILL 1`)...)
	for _, script := range []string{`ls "/proc/$1/fd/"`, `: < "/proc/$1/mem"`, `cat "/proc/$1/environ"`} {
		succeeds(t, s, sh(`set -- $$; `+script)...)
		fails(t, s, sh(script, "1")...)
		fails(t, s, sh(`set -- $PPID; `+script)...)
	}
}

// This test is not parallel, since other tests' programs would inherit its descriptor.
func TestNoDescriptorIsInherited(t *testing.T) {
	fd, err := unix.Open(tree(t, ""), unix.O_DIRECTORY, 0) // without O_CLOEXEC
	check(t, err)
	defer func() { _ = unix.Close(fd) }()
	list := sh(`ls /proc/$$/fd; :`)
	if !slices.Contains(strings.Fields(outside(t, list...)), strconv.Itoa(fd)) {
		t.Fatal("the control did not inherit the descriptor")
	}
	eachMode(t, policy.Default(), func(t *testing.T, in commander) {
		wantEqual(t, "descriptors", succeeds(t, in, list...), "0\n1\n2")
	})
}

func TestStdioIsNotTheCallersFile(t *testing.T) {
	t.Parallel()
	dir := tree(t, "echo old > input")
	rewrite := `echo new > /proc/self/fd/0`
	outside(t, shIn(dir, `cp input control; exec < control; `+rewrite+`; grep -q new control`)...)
	input, err := os.Open(dir + "/input")
	check(t, err)
	defer func() { _ = input.Close() }()
	cmd := command(t, newRunner(t, policy.Default()), sh(`cat; (`+rewrite+`) || :`)...)
	cmd.Stdin = input
	wantEqual(t, "input", wantOK(t, run(t, cmd)), "old")
	wantEqual(t, "the caller's file", content(t, dir+"/input"), "old")
}

func TestEnvironmentIsAnAllowList(t *testing.T) {
	t.Setenv("HOST_TOKEN", "secret")
	t.Setenv("PASSED", "from the host")
	outside(t, "printenv", "HOST_TOKEN")
	eachMode(t, policy.Policy{Env: policy.Env{Pass: []string{"PASSED"}, Set: map[string]string{"MODE": "test"}}}, func(t *testing.T, in commander) {
		allowed := strings.Fields("PATH HOME PWD USER LOGNAME TERM COLORTERM NO_COLOR TZ LANG LANGUAGE PASSED MODE")
		if bare {
			allowed = append(allowed, "TMPDIR", "GIT_CONFIG_SYSTEM", "XDG_RUNTIME_DIR", "TMUX_TMPDIR")
		}
		for line := range strings.Lines(succeeds(t, in, "env")) {
			if name, _, _ := strings.Cut(line, "="); !slices.Contains(allowed, name) && !strings.HasPrefix(name, "LC_") {
				t.Errorf("the guest has %s", name)
			}
		}
		wantEqual(t, "values", succeeds(t, in, "printenv", "PASSED", "MODE"), "from the host\ntest")
	})
}

func TestLoaderVariablesAreDropped(t *testing.T) {
	t.Parallel()
	names := strings.Fields("LD_PRELOAD LD_LIBRARY_PATH DYLD_INSERT_LIBRARIES NODE_OPTIONS BUN_OPTIONS BASH_ENV HUTCH_STAGE")
	r := newRunner(t, policy.Default())
	direct, narrowed := command(t, r, "env"), command(t, r, "env")
	narrowed.Narrow = &policy.Policy{Env: policy.Env{Set: map[string]string{}}}
	for _, name := range append(names, "HARMLESS") {
		direct.Env, narrowed.Narrow.Env.Set[name] = append(direct.Env, name+"=x"), "x"
	}
	for _, res := range []*hutch.Result{run(t, direct), run(t, narrowed)} {
		env := wantOK(t, res)
		wantEqual(t, "a harmless variable arrives", strings.Contains(env, "HARMLESS=x"), true)
		for _, name := range names {
			wantEqual(t, name+" arrives", strings.Contains(env, name+"="), false)
			wantNote(t, res.Sandbox, name)
		}
	}
}

// This test is not parallel, since it changes who may trace the whole process.
func TestLargeHostMemoryIsUnreadable(t *testing.T) {
	long(t)
	heap, secret := make([]byte, 2<<30), rand.Text()[:16]
	for i := 0; i < 128<<20; i += 4096 { // the rest is address space
		heap[i] = 1
	}
	copy(heap, secret)
	for range 2000 {
		go func() { <-t.Context().Done() }()
	}
	_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0) // for the control; it fails without Yama
	defer func() { _ = unix.Prctl(unix.PR_SET_PTRACER, 0, 0, 0, 0) }()
	address, err := strconv.ParseUint(fmt.Sprintf("%p", heap), 0, 64)
	check(t, err)
	at, pid := strconv.FormatUint(address, 10), strconv.Itoa(os.Getpid())
	wantEqual(t, "what the control reads", outside(t, probe("peek", at, pid)...), secret)

	eachMode(t, policy.Policy{Limits: policy.Limits{Memory: 96 * policy.MiB}}, func(t *testing.T, in commander) {
		if bare { // init is not pid 1
			fails(t, in, probe("peek", at, pid)...)
			return
		}
		fails(t, in, probe("peek", at, pid, "1")...)
		held := field(succeeds(t, in, "cat", "/proc/1/status"), "RssAnon")
		if number(strings.TrimSuffix(held, " kB")) > 64<<10 {
			t.Errorf("init holds %s, so it is a copy of the host", held)
		}
		wantEqual(t, "init has the host's command line", strings.Contains(succeeds(t, in, "cat", "/proc/1/cmdline"), os.Args[0]), false)
	})
	runtime.KeepAlive(heap)
}
