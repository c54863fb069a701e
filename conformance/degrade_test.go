//go:build linux

package conformance_test

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// soleUser describes a user namespace in which the caller is id, and nobody else exists.
func soleUser(id int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}},
	}
}

// withoutNamespaces is inChild, as an ordinary user of a host that has user namespaces switched off.
func withoutNamespaces(t *testing.T) bool {
	t.Helper()
	attributes := soleUser(1000)
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_RESOURCE}
	if !inChild(t, attributes) {
		return false
	}
	if ids := strings.Fields(content(t, "/proc/self/uid_map")); len(ids) != 3 || ids[2] != "1" {
		t.Fatal("this is not the test's own user namespace")
	}
	check(t, os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
	t.Setenv("TMPDIR", socketDir(t))
	return true
}

func degrading(p policy.Policy) policy.Policy {
	p.OnUnavailable = policy.Degrade
	return p
}

func wantDowngrade(t *testing.T, report hutch.Report, layers ...string) {
	t.Helper()
	for _, layer := range layers {
		if !slices.ContainsFunc(report.Downgrades, func(d hutch.Downgrade) bool { return d.Layer == layer && d.Reason != "" }) {
			t.Errorf("%s is not among the downgrades: %q", layer, report.Downgrades)
		}
	}
}

func TestMissingLayerRefusesTheRun(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, "")
	r := newRunner(t, writable(dir), hutch.WithPool(1))
	for _, asked := range []policy.Policy{{}, degrading(policy.Policy{})} { // a run cannot choose to degrade
		res := narrowed(t, r, asked, "touch", dir+"/ran")
		wantError(t, res, hutch.SandboxUnavailable, 125, "sysctl user.max_user_namespaces")
		wantEqual(t, "enforced", res.Sandbox.Enforced, hutch.Layers{})
		wantDowngrade(t, res.Sandbox, "filesystem", "network")
	}
	_, err := r.Open(t.Context())
	wantCode(t, err, hutch.SandboxUnavailable)
	wantEqual(t, "the command ran", exists(dir+"/ran"), false)

	res := run(t, command(t, newRunner(t, degrading(writable(dir))), "touch", dir+"/ran"))
	wantOK(t, res)
	wantEqual(t, "the degraded command ran", exists(dir+"/ran"), true)
	wantEqual(t, "enforced", res.Sandbox.Enforced, hutch.Layers{})
	wantDowngrade(t, res.Sandbox, "filesystem", "network", "privilege", "resources")
}

func TestDegradedRunKeepsWhatItCan(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	if abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 || abi < 6 {
		testenv.Lacks(t, "Landlock ABI 6")
	}
	dir, sockets, pid := tree(t, "mkdir in out; touch in/file secret"), socketDir(t), strconv.Itoa(os.Getpid())
	log, err := net.ListenPacket("unixgram", sockets+"/log")
	check(t, err)
	defer func() { _ = log.Close() }()
	r := newRunner(t, degrading(policy.Policy{Files: policy.Files{Read: []string{dir + "/in"}, Write: []string{dir + "/out"}}}))
	succeeds(t, r, shIn(dir, `cp in/file out; touch ~/file "$TMPDIR/file"`)...)
	for name, argv := range map[string][]string{
		"read": {"cat", dir + "/secret"}, "write": shIn(dir, "echo >> in/file"),
		"tcp": listen(t, "tcp", "127.0.0.1:0"), "unix": listen(t, "unix", sockets+"/stream"), "datagram": probe("datagram", sockets+"/log"),
		"signal": sh(`kill -0 "$1"`, pid), "prlimit": probe("prlimit", pid), "System V": probe("shmstat", segment(t)),
		"environment": {"cat", "/proc/" + pid + "/environ"},
	} {
		t.Run(name, func(t *testing.T) { blocked(t, r, argv...) })
	}
}

func TestDegradedRunLeavesNothing(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	scratch := func() []string {
		names, _ := filepath.Glob(os.TempDir() + "/hutch-*")
		return names
	}
	killHost(t, policy.Degrade, func(int) {})
	if len(scratch()) == 0 {
		t.Fatal("the killed host left nothing to sweep")
	}
	p := degrading(policy.Policy{Limits: policy.Limits{Memory: 96 * policy.MiB}})
	eachMode(t, p, func(t *testing.T, in commander) {
		n := newNap()
		cmd := command(t, in, sh(`mkdir -p ~/a/b; chmod 0 ~/a; `+daemons, string(n))...)
		check(t, cmd.Start())
		n.await(t, 3)
		check(t, cmd.Signal(os.Kill))
		wantEqual(t, "killVerified", wait(cmd).KillVerified, true)
		wantEqual(t, "survivors", len(n.pids()), 0)
	})
	r := newRunner(t, p)
	wantLimit(t, run(t, command(t, r, probe("hog", "private", "128", "20s")...)), hutch.MemoryLimit, 137, "--memory")
	check(t, r.Close())
	wantEqual(t, "scratch directories", strings.Join(scratch(), " "), "")
}

func TestCallerThatCannotLeaveRootIsRefused(t *testing.T) {
	if !inChild(t, soleUser(0)) {
		return
	}
	wantError(t, run(t, command(t, newRunner(t, policy.Default()), "true")), hutch.SandboxUnavailable, 125, "ordinary user")
	r := newRunner(t, degrading(policy.Policy{}))
	res := run(t, command(t, r, "true"))
	wantOK(t, res)
	wantEqual(t, "enforced", res.Sandbox.Enforced, hutch.Layers{Resources: true, Filesystem: true, Network: true})
	wantDowngrade(t, res.Sandbox, "privilege")
	// The workload may be the host's root, for whom the kernel's settings are writable. A harmless file
	// stands in for them.
	blocked(t, r, sh("echo name > /proc/self/comm")...)
}
