//go:build linux

package conformance_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// bare says that the host has no namespaces, so that sandboxes are held by Landlock.
var bare bool

func hostIsBare() bool {
	r, err := hutch.New(degrading(policy.Policy{}))
	if err != nil {
		return false
	}
	defer func() { _ = r.Close() }()
	res, err := r.Command(context.Background(), "true").Run()
	return err == nil && !strings.Contains(res.Sandbox.Mechanisms["privilege"], "namespaces")
}

func knownToLack(what string) bool {
	return slices.Contains(strings.Split(os.Getenv("HUTCH_TEST_LACKS"), ","), what)
}

// lacks skips the test. In CI it fails it instead, unless the host was declared to lack that.
func lacks(t *testing.T, what string) {
	t.Helper()
	if knownToLack(what) {
		t.Skip("this host lacks " + what)
	}
	testenv.Lacks(t, "%s", what)
}

// needsNamespaces is for a promise that the Landlock tier does not make.
func needsNamespaces(t *testing.T) {
	t.Helper()
	if bare {
		lacks(t, "namespaces")
	}
}

// long marks a test that takes an emulator many seconds, and hardly depends on the kernel.
func long(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is long")
	}
}

// scratch gives the guest's private directories, for a shell.
func scratch() string {
	if bare {
		return `~ "$TMPDIR"`
	}
	return "~ /tmp /dev/shm"
}

// A leg of CI must not pass on other mechanisms than those that it is there for.
func TestHostIsAsDeclared(t *testing.T) {
	t.Parallel()
	if knownToLack("namespaces") {
		wantEqual(t, "the host lacks namespaces", bare, true)
	} else {
		needsNamespaces(t)
	}
	succeeds(t, newRunner(t, policy.Default()), "true") // run checks HUTCH_TEST_RESOURCES
}

// withoutNamespaces is inChild, as an ordinary user of a host that has no user namespaces.
func withoutNamespaces(t *testing.T) bool {
	t.Helper()
	switch {
	case bare && os.Geteuid() == 0:
		return testenv.InChild(t, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1000, Gid: 1000}})
	case bare:
		return true
	}
	return testenv.InChild(t, testenv.SoleUser(1000, unix.CAP_SYS_RESOURCE)) && switchOffNamespaces(t)
}

// rootWithoutNamespaces is the same for root.
func rootWithoutNamespaces(t *testing.T) bool {
	t.Helper()
	testenv.Root(t)
	if bare {
		return true
	}
	return testenv.InChild(t, testenv.EveryUser()) && switchOffNamespaces(t)
}

func switchOffNamespaces(t *testing.T) bool {
	check(t, testenv.Sysctl("user/max_user_namespaces", "0"))
	bare = true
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

func TestCallerThatCannotLeaveRootIsRefused(t *testing.T) {
	needsNamespaces(t)
	if !testenv.InChild(t, testenv.SoleUser(0)) {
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
