package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

const childVariable = "HUTCH_TEST_CHILD"

// IsChild reports whether [InChild] started this process for the test. That is the word of a variable, and
// no licence to change anything: [Mount] and [Sysctl] ask the kernel.
func IsChild(t testing.TB) bool {
	top, _, _ := strings.Cut(t.Name(), "/")
	return os.Getenv(childVariable) == top
}

// InChild runs the test again in a process of its own, started with attributes, and in parallel with other
// tests. It reports whether the caller is that process.
func InChild(t *testing.T, attributes *syscall.SysProcAttr) bool {
	t.Helper()
	if IsChild(t) {
		return true
	}
	t.Parallel()
	self, err := os.Executable()
	Check(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=5m", fmt.Sprint("-test.short=", testing.Short()), "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), childVariable+"="+t.Name(), "GORACE=atexit_sleep_ms=0"), attributes
	out, err := cmd.CombinedOutput()
	switch {
	case cmd.Process == nil:
		Lacks(t, "a way to start the test's own namespaces: %v", err)
	case err == nil && strings.Contains(string(out), "--- SKIP"):
		Lacks(t, "something:\n%s", out)
	case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()):
		t.Fatalf("%v:\n%s", err, out)
	}
	return false
}

// SoleUser describes a user namespace in which the caller is id, and nobody else exists.
func SoleUser(id int, capabilities ...uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}},
		AmbientCaps: capabilities,
	}
}

// EveryUser describes a user namespace with the host's first 65,536 users, which only root can make.
func EveryUser() *syscall.SysProcAttr {
	ids := []syscall.SysProcIDMap{{Size: 65536}}
	return &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true}
}

// OwnNamespace returns nil only if the kernel shows that this process has a namespace of that kind, such as
// "user", "mnt" or "net", which its parent is not in.
func OwnNamespace(kind string) error {
	self, _ := procfs.Self()
	parent, name := fmt.Sprint("/proc/", self.Parent), "/proc/self/ns/"+kind
	own, err := os.Readlink(name)
	if err != nil {
		return err
	}
	theirs, err := os.Readlink(parent + "/ns/" + kind)
	if err == nil && theirs != own {
		return nil
	}
	// From a new user namespace the parent's links are closed, but its map of ids is not.
	if err != nil && differ("/proc/self/uid_map", parent+"/uid_map") && (kind == "user" || governed(name)) {
		return nil
	}
	return fmt.Errorf("the %s namespace is not the test's own", kind)
}

func differ(one, other string) bool {
	a, errA := os.ReadFile(one)
	b, errB := os.ReadFile(other)
	return errA == nil && errB == nil && string(a) != string(b)
}

// governed reports whether a namespace was made within this process's user namespace. The kernel names no
// owner outside it.
func governed(name string) bool {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	owner, err := unix.IoctlRetInt(fd, unix.NS_GET_USERNS)
	return err == nil && unix.Close(owner) == nil
}

// Sysctl writes a setting beneath user/ or net/, in a namespace of the test's own. It refuses all others,
// since they may be the host's in every namespace.
func Sysctl(name, value string) error {
	kind, _, _ := strings.Cut(path.Clean(name), "/")
	if kind != "user" && kind != "net" {
		return fmt.Errorf("the setting %s is the host's", name)
	}
	if err := OwnNamespace(kind); err != nil {
		return err
	}
	return os.WriteFile("/proc/sys/"+name, []byte(value), 0)
}

// private cuts a mount namespace of the test's own off from the one that it was copied from, which would
// otherwise get its mounts.
var private = sync.OnceValue(func() error {
	if err := OwnNamespace("mnt"); err != nil {
		return err
	}
	return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
})

// Mount is mount(2), in a namespace of the test's own.
func Mount(from, to, kind string, flags uintptr, data string) error {
	if err := private(); err != nil {
		return err
	}
	return unix.Mount(from, to, kind, flags, data)
}

// Unmount detaches a mount, in a namespace of the test's own.
func Unmount(name string) error {
	if err := private(); err != nil {
		return err
	}
	return unix.Unmount(name, unix.MNT_DETACH)
}
