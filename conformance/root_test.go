//go:build linux

package conformance_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestRootWorkloadIsAnotherUserOnTheHost(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	for want, user := range map[string]policy.User{"65534": {}, "54321": {UID: 54321, GID: 54321}} {
		n := newNap()
		check(t, command(t, newRunner(t, policy.Policy{User: user}), "sleep", string(n)).Start())
		n.await(t, 1)
		status := content(t, procFile(n.pids()[0], "status"))
		all := strings.TrimSpace(strings.Repeat(want+" ", 4))
		wantEqual(t, "user", field(status, "Uid"), all)
		wantEqual(t, "group", field(status, "Gid"), all)
		wantEqual(t, "further groups", field(status, "Groups"), "")
	}
}

func TestRootGrantsWorkWithoutChown(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	testenv.Root(t)
	dir := tree(t, `umask 077; mkdir in out theirs; echo data > in/file; chown 4321:4321 theirs`)
	p := policy.Policy{Files: policy.Files{Read: []string{dir + "/in"}, Write: []string{dir + "/out", dir + "/theirs"}}}
	succeeds(t, newRunner(t, p), shIn(dir, `cp in/file out; cp in/file theirs`)...)
	wantEqual(t, "owners", outside(t, shIn(dir, `stat -c %u:%g in in/file out out/file theirs theirs/file | xargs`)...), "0:0 0:0 0:0 0:0 4321:4321 4321:4321")
}

func TestRootOnlyFilesStayClosed(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	testenv.Root(t)
	home := tree(t, toolchain+`; echo secret > .tool/lib/closed; chmod 640 .tool/lib/closed`)
	r, tool := newRunner(t, policy.Default()), home+"/.tool/bin/tool"
	succeeds(t, r, tool, "test", "-s", home+"/.tool/lib/closed")
	blocked(t, r, tool, "cat", home+"/.tool/lib/closed")
	blocked(t, r, "test", "-r", "/proc/vmallocinfo")
}

func TestRootWorkloadLeavesNoPrivilegedFile(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	denied(t, `touch file`, whole, map[string]string{
		"set-uid": "chmod u+s file", "set-gid": "chmod g+xs file", "device": "mknod null c 1 3", "chown": "chown 1 file",
	})
}

func TestRootDeviceInAGrantIsInert(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	testenv.Root(t)
	denied(t, `mknod -m 666 zero c 1 5`, whole, map[string]string{"read": "head -c 1 zero"})
}

func TestRootNoMountReachesASharedHost(t *testing.T) {
	needsNamespaces(t)
	testenv.Root(t)
	if !testenv.InChild(t, &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}) {
		return
	}
	mount := func(from, to, kind string, flags uintptr) {
		t.Helper()
		check(t, testenv.Mount(from, to, kind, flags, ""))
	}
	dir, copied := tree(t, ""), tree(t, "")
	mount(dir, dir, "", unix.MS_BIND)
	defer func() { _ = testenv.Unmount(dir) }()
	mount("", "/", "", unix.MS_SHARED|unix.MS_REC) // the namespace is private, so these are new peer groups
	outside(t, shIn(dir, project+";"+toolchain)...)

	mount(dir, copied, "", unix.MS_BIND)
	mount("/dev/null", copied+"/lock", "", unix.MS_BIND)
	wantEqual(t, "a file under the control's mount", content(t, dir+"/lock"), "")
	check(t, testenv.Unmount(copied+"/lock"))
	check(t, testenv.Unmount(copied))

	before := content(t, "/proc/self/mountinfo")
	guarded, bare := open(t, newRunner(t, guardedProject(dir))), open(t, newRunner(t, policy.Default()))
	fails(t, guarded, "grep", "secret", dir+"/.env")
	succeeds(t, bare, dir+"/.tool/bin/tool", "true")
	wantEqual(t, "the host's mounts", content(t, "/proc/self/mountinfo"), before)

	mount("tmpfs", dir+"/spare", "tmpfs", 0)
	check(t, os.WriteFile(dir+"/spare/later", nil, 0o644))
	blocked(t, guarded, "cat", dir+"/spare/later") // nor does one of the host's reach the sandbox
}

func TestRootMountsBeneathAReadGrantAreReadOnly(t *testing.T) {
	needsNamespaces(t)
	testenv.Root(t)
	if !testenv.InChild(t, &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}) {
		return
	}
	dir := tree(t, "mkdir sub")
	check(t, testenv.Mount("tmpfs", dir+"/sub", "tmpfs", 0, ""))
	defer func() { _ = testenv.Unmount(dir + "/sub") }()
	r := newRunner(t, readable(dir))
	blocked(t, r, "touch", dir+"/sub/file")
	succeeds(t, r, "cat", dir+"/sub/file")
}
