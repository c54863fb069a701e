//go:build linux

package conformance_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// probeIn gives the command that runs a probe of openat2 in dir.
func probeIn(dir string, args ...string) []string { return inDir(dir, "openat2", args...) }

// withProbe lets a shell start the test binary.
func withProbe(p policy.Policy) policy.Policy {
	p.Files.Read = append(p.Files.Read, self)
	return p
}

func openArgs(flags, mode int, names ...string) []string {
	return append([]string{"open", strconv.Itoa(flags), strconv.Itoa(mode)}, names...)
}

// openat2Tests hold in both tiers.
var openat2Tests = map[string]func(*testing.T){
	"gives what it gives outside":      openat2IsFaithful,
	"makes no set-id file":             openat2MakesNoSetIDFile,
	"opens no more than openat":        openat2OpensNoMore,
	"keeps to the guest's own rules":   openat2KeepsToOwnRules,
	"blocks only its caller":           openat2BlocksOnlyItsCaller,
	"takes no process from the limit":  openat2TakesNoProcess,
	"says where it cannot be the same": openat2SaysWhatItCannotDo,
	"sends a probe to its fallback":    openat2SendsAProbeToItsFallback,
}

func TestOpenat2(t *testing.T) {
	t.Parallel()
	for name, test := range openat2Tests {
		t.Run(name, test)
	}
}

func TestLandlockOpenat2(t *testing.T) {
	if withoutNamespaces(t) {
		for name, test := range openat2Tests {
			t.Run(name, test)
		}
	}
}

func TestRootLandlockOpenat2(t *testing.T) {
	long(t)
	if rootWithoutNamespaces(t) {
		for name, test := range openat2Tests {
			t.Run(name, test)
		}
	}
}

func openat2IsFaithful(t *testing.T) {
	calls := "800"
	if testing.Short() {
		calls = "200"
	}
	for _, args := range [][]string{{"random", calls}, {"malformed"}} {
		want := outside(t, probeIn(tree(t, openTree), args...)...)
		for _, mention := range strings.Fields("ok EXDEV ELOOP ENOENT ENOTDIR EEXIST EINVAL EBADF") {
			if args[0] == "random" && !strings.Contains(want, " "+mention+"\n") {
				t.Errorf("no call gives %s", mention)
			}
		}
		for name, in := range map[string]func(policy.Policy) commander{
			"command": func(p policy.Policy) commander { return newRunner(t, p) },
			"session": func(p policy.Policy) commander { return open(t, newRunner(t, p)) },
		} {
			dir := tree(t, openTree)
			got := strings.Split(succeeds(t, in(withProbe(writable(dir))), probeIn(dir, args...)...), "\n")
			for i, line := range strings.Split(want, "\n") {
				if i >= len(got) || got[i] != line {
					t.Fatalf("%s, call %d: want %s, got %q", name, i, line, got[min(i, len(got)-1)])
				}
			}
		}
	}
	dir := tree(t, "echo text > file")
	r := newRunner(t, withProbe(writable(dir)), hutch.WithPool(1))
	own := strings.Fields(`/proc/self/status /proc/thread-self/status /proc/self/fd/40 /dev/fd/40/file /dev/fd/41 /dev/fd/0
		/proc/self/cwd/file /proc/self/exe /proc/self/absent /dev/null /proc/mounts /proc/./thread-self/stat`)
	args := append([]string{"self"}, own...)
	outside(t, probeIn(tree(t, "echo text > file"), args...)...)
	succeeds(t, r, probeIn(dir, args...)...)
}

// It runs alone, since a child that another test forks holds the host's descriptors until its exec.
func TestOpenat2LeavesNoWriterBehind(t *testing.T) {
	dir := tree(t, "")
	outside(t, probeIn(tree(t, ""), "execute")...)
	succeeds(t, newRunner(t, withProbe(writable(dir))), probeIn(dir, "execute")...)
}

func openat2MakesNoSetIDFile(t *testing.T) {
	bits := map[int]fs.FileMode{unix.S_ISUID: fs.ModeSetuid}
	if os.Geteuid() == 0 && !bare {
		bits[unix.S_ISGID] = fs.ModeSetgid
	}
	for bit, mode := range bits {
		if field(outside(t, probeIn(tree(t, ""), "flip", strconv.Itoa(bit))...), "marked") == "0" {
			t.Fatal("the control made no such file")
		}
		dir := tree(t, "")
		r := newRunner(t, withProbe(writable(dir)))
		wantEqual(t, "a named file", succeeds(t, r, probeIn(dir, openArgs(unix.O_CREAT, bit|0o755, "file")...)...), "EPERM")
		wantEqual(t, "a nameless one", succeeds(t, r, probeIn(dir, openArgs(unix.O_TMPFILE|unix.O_RDWR, bit|0o755, ".")...)...), "EPERM")
		counts := succeeds(t, r, probeIn(dir, "flip", strconv.Itoa(bit))...)
		if field(counts, "marked") != "0" || field(counts, "plain") == "0" || field(counts, "refused") == "0" {
			t.Errorf("want both plain files and refusals, and nothing else:\n%s", counts)
		}
		files, _ := filepath.Glob(dir + "/*")
		for _, name := range files {
			info, err := os.Stat(name)
			check(t, err)
			wantEqual(t, name, info.Mode()&mode, 0)
		}
	}
}

func openat2OpensNoMore(t *testing.T) {
	const layout = "mkdir read write; echo text | tee read/file other; ln -s ../other write/link"
	dir := tree(t, layout)
	r := newRunner(t, withProbe(policy.Policy{Files: policy.Files{Read: []string{dir + "/read"}, Write: []string{dir + "/write"}}}))
	for _, args := range [][]string{
		openArgs(unix.O_RDONLY, 0, "../other", "link"),
		openArgs(unix.O_WRONLY, 0, "../read/file"),
		openArgs(unix.O_RDONLY|unix.O_TRUNC, 0, "../read/file"),
		openArgs(unix.O_CREAT, 0o644, "../read/new"),
		openArgs(unix.O_TMPFILE|unix.O_RDWR, 0o644, "../read"),
	} {
		for _, got := range strings.Fields(outside(t, probeIn(tree(t, layout)+"/write", args...)...)) {
			wantEqual(t, "the control", got, "ok")
		}
		for _, got := range strings.Fields(succeeds(t, r, probeIn(dir+"/write", args...)...)) {
			if got != "ENOENT" && got != "EACCES" && got != "EROFS" {
				t.Errorf("%q gives %s", args, got)
			}
		}
	}
	if bare { // where no read-only mount stands in the way of an ioctl
		wantEqual(t, "access mode 3", succeeds(t, r, probeIn(dir+"/write", openArgs(unix.O_ACCMODE, 0, "../read/file")...)...), "EACCES")
	}
	wantEqual(t, "the file", content(t, dir+"/read/file"), "text")

	p := withProbe(writable(dir))
	if bare {
		p.Files.Read = append(p.Files.Read, "/proc")
	}
	eachMode(t, p, func(t *testing.T, in commander) { succeeds(t, in, probeIn(dir, "opener")...) })
}

func openat2KeepsToOwnRules(t *testing.T) {
	dir := tree(t, "touch file")
	write := strings.Join(probe("openat2", openArgs(unix.O_WRONLY, 0, "file")...), " ")
	script := shIn(dir, write+"; "+self+" probe openat2 restrict sh -c '"+write+"; :'; "+write)
	wantEqual(t, "the control", outside(t, script...), "ok\nEACCES\nok")
	wantEqual(t, "before, beneath and after", succeeds(t, newRunner(t, withProbe(writable(dir))), script...), "ok\nENOSYS\nok")
}

func openat2BlocksOnlyItsCaller(t *testing.T) {
	dir := tree(t, "mkfifo fifo")
	eachMode(t, withProbe(writable(dir)), func(t *testing.T, in commander) {
		for _, how := range []string{"ends", "signal", "exits"} {
			res := run(t, command(t, in, probeIn(dir, "fifo", how)...))
			wantOK(t, res)
			_, err := unix.Open(dir+"/fifo", unix.O_WRONLY|unix.O_NONBLOCK, 0)
			wantEqual(t, "a reader is left", err != unix.ENXIO, false)
		}
	})
	p := withProbe(writable(dir))
	p.Limits.Time = time.Minute
	wantEqual(t, "a call that finds every opener blocked", succeeds(t, newRunner(t, p), probeIn(dir, "crowd")...), "ENOSYS")
}

func openat2TakesNoProcess(t *testing.T) {
	// The opener stays after the probe has ended. The shell and its sleepers then take the whole limit.
	script := sh(`"$@"; for i in $(seq 15); do sleep 1 & all="$all $!"; done; wait $all`, probe("openat2", openArgs(unix.O_RDONLY, 0, "/usr")...)...)
	eachMode(t, withProbe(policy.Policy{Limits: policy.Limits{Processes: 16}, Env: policy.Env{Set: map[string]string{"GOMAXPROCS": "1"}}}),
		func(t *testing.T, in commander) { wantEqual(t, "outcome", succeeds(t, in, script...), "ok") })
}

func openat2SaysWhatItCannotDo(t *testing.T) {
	dir := tree(t, "mkfifo fifo; ln -s fifo link")
	r := newRunner(t, withProbe(writable(dir)))
	args := probeIn(dir, openArgs(unix.O_PATH|unix.O_NOFOLLOW, 0, "./", "fifo", "link", "/proc/./self/cwd/.")...)
	wantEqual(t, "the control", outside(t, args...), "ok ok ok ok")
	wantEqual(t, "outcomes", succeeds(t, r, args...), "ok ENOSYS ENOSYS ENOSYS")
	if !testing.Short() { // the emulated machine has no script(1)
		args = sh(`script -qec "$1" /dev/null`, strings.Join(probe("openat2", openArgs(unix.O_RDWR, 0, "/dev/tty")...), " "))
		wantEqual(t, "the control's terminal", outside(t, args...), "ok")
		wantEqual(t, "a terminal that the guest has made", succeeds(t, r, args...), "ENOSYS")
	}
}

func openat2SendsAProbeToItsFallback(t *testing.T) {
	args := probeIn("/usr", "ask")
	wantEqual(t, "the control", outside(t, args...), "EINVAL ok ok ok")
	wantEqual(t, "outcomes", succeeds(t, newRunner(t, withProbe(policy.Default())), args...), "EINVAL ok ENOSYS ok")
}

// In a /proc of the host's, as in a chroot that is granted, an opener has another id than in the sandbox's.
func TestOpenerIsClosedInAnotherProc(t *testing.T) {
	needsNamespaces(t)
	attr := testenv.SoleUser(1000, unix.CAP_SYS_ADMIN)
	attr.Cloneflags |= unix.CLONE_NEWNS
	if !testenv.InChild(t, attr) {
		return
	}
	dir := tree(t, "mkdir proc")
	check(t, testenv.Mount("/proc", dir+"/proc", "", unix.MS_BIND|unix.MS_REC, ""))
	defer func() { _ = testenv.Unmount(dir + "/proc") }()
	args := probeIn(dir, openArgs(unix.O_RDONLY, 0, "proc/self/maps", "proc/self/fd", "proc/self/mem")...)
	wantEqual(t, "the control", outside(t, args...), "ok ok ok")
	if got := succeeds(t, newRunner(t, withProbe(readable(dir))), args...); strings.Contains(got, "ok") {
		t.Errorf("the outcomes are %s", got)
	}
}

func TestKilledOpenerIsReplaced(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	eachMode(t, withProbe(policy.Default()), func(t *testing.T, in commander) { succeeds(t, in, probeIn("/usr", "kill")...) })
}

func TestOpenersLeaveNothingAfterClose(t *testing.T) {
	if !testenv.InChild(t, nil) { // so that no other test's goroutines are counted
		return
	}
	dir := tree(t, "mkfifo fifo")
	files, goroutines := testenv.Descriptors(t), runtime.NumGoroutine()
	r := newRunner(t, withProbe(writable(dir)), hutch.WithPool(1), hutch.WithCapacity(4, 4))
	var stuck []*hutch.Cmd
	for _, in := range []commander{r, open(t, r)} {
		cmd := command(t, in, probeIn(dir, openArgs(unix.O_RDONLY, 0, "fifo")...)...)
		check(t, cmd.Start())
		stuck = append(stuck, cmd)
		succeeds(t, in, probeIn(dir, "fifo", "exits")...)
	}
	check(t, r.Close())
	for _, cmd := range stuck {
		wantEqual(t, "killVerified", wait(cmd).KillVerified, true)
	}
	wantEqual(t, "children and zombies", len(procfs.Children(os.Getpid())), 0)
	eventually(t, "the brokers have let go", func() bool {
		return testenv.Descriptors(t) == files && runtime.NumGoroutine() <= goroutines
	})
}

// A container's runtime may hold the one listener that a process can have.
func TestOpenat2FailsWithoutAListener(t *testing.T) {
	if !testenv.InChild(t, &syscall.SysProcAttr{}) {
		return
	}
	check(t, takeListener())
	args := probeIn("/usr", openArgs(unix.O_RDONLY, 0, "bin")...)
	wantEqual(t, "the control", outside(t, args...), "ok")
	eachMode(t, withProbe(policy.Default()), func(t *testing.T, in commander) {
		wantEqual(t, "outcome", succeeds(t, in, args...), "ENOSYS")
	})
}
