package browser

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

const snapFolder = "/home/snap/chromium/common"

// fakeSnap lays out Ubuntu's Chromium beneath a new root, with testdata/snap for snapd.
func fakeSnap(t *testing.T) (root string) {
	testenv.Program(t, "bwrap")
	root = t.TempDir()
	install := exec.Command("sh", "-ec", `mkdir -p usr/bin snap/bin private home
		ln -s usr/bin bin
		ln -s "$1" chromium
		cp "$2" usr/bin/snap
		ln -s "$PWD/usr/bin/snap" snap/bin/chromium
		ln -s ../../snap/bin/chromium usr/bin/chromium
		printf '#!/bin/sh\nexec %s/snap/bin/chromium "$@"\n' "$PWD" >usr/bin/chromium-browser
		printf '#!/bin/sh\nexec %s/snap/"bin"/chromium "$@"\n' "$PWD" >usr/bin/disguised
		printf '#!/bin/sh\n# not %s/snap/bin/missing\n' "$PWD" >usr/bin/other
		chmod +x usr/bin/*`, "sh", testenv.Program(t, "chromium"), testenv.InTree(t, "tools/browser/testdata/snap"))
	install.Dir = root
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return root
}

func browserAt(t *testing.T, program string) driver {
	b := newBrowser(t)
	b.program = program
	return driver{t, b}
}

func leftIn(root string) []string {
	profiles, _ := filepath.Glob(root + snapFolder + "/*")
	temporary, _ := filepath.Glob(root + "/private/*hromium*")
	return append(profiles, temporary...)
}

func TestSnapIsRecognised(t *testing.T) {
	root := fakeSnap(t)
	for program, want := range map[string]bool{
		"snap/bin/chromium": true, "bin/chromium": true, "usr/bin/chromium-browser": true, "usr/bin/other": false, "chromium": false,
	} {
		if s, ok := snapBehind(root + "/" + program); ok != want || ok && s != (snap{root + "/usr/bin/snap", "chromium"}) {
			t.Errorf("%s: got %v, %v", program, s, ok)
		}
	}
}

func TestSnapReadsItsProfileAndLeavesNothing(t *testing.T) {
	root := fakeSnap(t)
	testenv.Check(t, os.MkdirAll(root+snapFolder+"/"+dirPrefix+"stale/home", 0o700))
	used := func(d driver) bool {
		d.call("currentTarget", nil)
		_, err := os.Lstat(d.b.live.process.dir + "/profile/SingletonLock")
		return err == nil
	}
	d := browserAt(t, root+"/usr/bin/chromium-browser")
	if !used(d) {
		t.Error("the snap does not use the profile that was written for it")
	}
	if running := leftIn(root); len(running) < 2 {
		t.Errorf("control: a running browser has only %q", running)
	}
	testenv.Check(t, d.b.Close())
	if left := leftIn(root); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}

	control := browserAt(t, root+"/usr/bin/disguised")
	if used(control) {
		t.Error("control: the snap reaches a profile in the host's /tmp")
	}
}

func TestSnapWithoutAFolder(t *testing.T) {
	root := fakeSnap(t)
	testenv.Check(t, os.WriteFile(root+"/home/snap", nil, 0o600))
	browserAt(t, root+"/snap/bin/chromium").refused("currentTarget", nil, codeUnavailable, "not a snap with Config.Chromium: PATH. It said: \"mkdir")
}

func TestSnapGoesWithAKilledHostThatMayNotSignalIt(t *testing.T) {
	const role = "HUTCH_TEST_SNAP_HOST"
	if root := os.Getenv(role); root != "" {
		refuseSignals(t)
		browserAt(t, root+"/snap/bin/chromium").awaitKill()
		return
	}
	root := fakeSnap(t)
	dir := killedHost(t, role+"="+root)
	testenv.Eventually(t, "the end of the browser", func() bool { return !remains(dir) && len(leftIn(root)) == 0 })
}

// refuseSignals keeps this process and its descendants from signalling a group, as a snap's AppArmor profile would.
// Like that, it lets them ask whether one exists.
func refuseSignals(t *testing.T) {
	const load, equal, anyBit, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET, unix.BPF_RET
	const number, target, signal = 0, 16, 24
	filter := []unix.SockFilter{
		{Code: load, K: number}, {Code: equal, K: unix.SYS_KILL, Jf: 5},
		{Code: load, K: target}, {Code: anyBit, K: 1 << 31, Jf: 3},
		{Code: load, K: signal}, {Code: equal, K: 0, Jt: 1},
		{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)}, {Code: give, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	testenv.Check(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(program))); errno != 0 {
		t.Fatal(errno)
	}
}
