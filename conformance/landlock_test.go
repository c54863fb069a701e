//go:build linux

package conformance_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/policy"
)

// These tests are of what only a sandbox without namespaces needs. Each makes itself such a host.

func TestLandlockIsChosenByItself(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, "mkdir in out; echo data > in/file")
	p := policy.Policy{Files: policy.Files{Read: []string{dir + "/in"}, Write: []string{dir + "/out"}}}
	eachMode(t, p, func(t *testing.T, in commander) {
		res := run(t, command(t, in, shIn(dir, `cp in/file ~; cp ~/file "$TMPDIR"; cp "$TMPDIR/file" out; cat out/file`)...))
		wantEqual(t, "content", wantOK(t, res), "data")
		wantEqual(t, "enforced", res.Sandbox.Enforced, everyLayer)
		wantNote(t, res.Sandbox, "this host has no namespaces: ")
	})
}

func TestLandlockRefusesWhatItCannotDo(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	dir, out := tree(t, project+"; cp /bin/true keys/"), tree(t, "")
	type list = []string
	for name, c := range map[string]struct {
		policy         policy.Policy
		layer, mention string
	}{
		"hidden program":   {policy.Policy{Files: policy.Files{Write: list{dir + "/app"}, Hide: list{dir + "/keys"}}}, "filesystem", "could still be executed"},
		"hidden directory": {policy.Policy{Files: policy.Files{Read: list{dir}, Hide: list{dir + "/keys"}}}, "filesystem", "can be listed"},
		"small scratch":    {policy.Policy{Limits: policy.Limits{Scratch: policy.MiB}}, "resources", "limits.scratch"},
	} {
		t.Run(name, func(t *testing.T) {
			p, ran := c.policy, out+"/"+name
			p.Files.Write = append(p.Files.Write, out)
			r := newRunner(t, p, hutch.WithPool(1))
			res := narrowed(t, r, degrading(policy.Policy{}), "touch", ran) // a run cannot choose to degrade
			wantError(t, res, hutch.SandboxUnavailable, 125, c.mention)
			wantError(t, res, hutch.SandboxUnavailable, 125, "this host has no namespaces (")
			wantEqual(t, "enforced", res.Sandbox.Enforced, hutch.Layers{})
			_, err := r.Open(t.Context())
			wantCode(t, err, hutch.SandboxUnavailable)
			wantEqual(t, "the command ran", exists(ran), false)

			res = run(t, command(t, newRunner(t, degrading(p)), "touch", ran))
			wantOK(t, res)
			wantDowngrade(t, res.Sandbox, c.layer)
			wantEqual(t, "enforced", res.Sandbox.Enforced, hutch.Layers{
				Resources: c.layer != "resources", Filesystem: c.layer != "filesystem", Network: c.layer != "network", Privilege: true,
			})
		})
	}
}

func TestLandlockHidesAFileInAReadGrant(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, project)
	r := strict(t, policy.Policy{Files: policy.Files{Read: []string{dir}, Hide: []string{dir + "/keys/id"}}})
	succeeds(t, r, shIn(dir, "ls . app/conf; cat lock app/vendor/lib/code")...)
	blocked(t, r, "cat", dir+"/keys/id")
}

// fileChanges are the ways to change a file of one's own that Landlock does not check on every kernel.
func fileChanges() map[string]string {
	changes := map[string]string{
		"chmod": "chmod 700 file", "chmod of a directory": "chmod 700 .", "times": "touch -c -d 2001-01-01 file",
		"chmod by a link":              `ln -sf "$PWD/file" "${TMPDIR:-.}/link"; chmod 700 "${TMPDIR:-.}/link"`,
		"chmod by a descriptor's name": "exec 3< file; chmod 700 /proc/self/fd/3",
	}
	for _, name := range strings.Fields("fchmod futimens truncate O_TRUNC ioctl-only flags") {
		changes[name] = self + " probe change " + name + " file"
	}
	return changes
}

// change HOW FILE changes a file without opening it for writing.
func change(args []string) error {
	switch args[0] {
	case "truncate":
		return unix.Truncate(args[1], 0)
	case "O_TRUNC", "ioctl-only":
		_, err := unix.Open(args[1], map[string]int{"O_TRUNC": unix.O_TRUNC, "ioctl-only": unix.O_ACCMODE}[args[0]], 0)
		return err
	}
	fd, err := unix.Open(args[1], unix.O_RDONLY, 0)
	switch {
	case err != nil:
		syscall.Exit(126)
	case args[0] == "fchmod":
		err = unix.Fchmod(fd, 0o700)
	case args[0] == "futimens":
		if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(fd), 0, 0, 0, 0, 0); errno != 0 {
			err = errno
		}
	default:
		const noDump = 0x40
		flags, _ := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
		err = unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags|noDump))
	}
	return err
}

func TestLandlockKeepsOtherFilesUnchanged(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	t.Setenv("TMPDIR", socketDir(t))
	denied(t, "echo old > file", func(dir string) policy.Policy { return readable(dir, self) }, fileChanges())
	dir := tree(t, "echo old > file")
	blocked(t, strict(t, policy.Policy{}), "chmod", "700", dir+"/file")
}

func TestLandlockLetsWritableFilesBeChanged(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	const script = `mkdir -p a/b; echo x > a/b/file; ln -s b/file a/link; chmod 751 a/link; chmod 700 "$PWD/a/b"
		touch -d @1000000000 a/b/file; touch -h -d @1100000000 a/link; chown "$(id -u):$(id -g)" a/b/file; cp -a a copy
		if chmod 700 missing || chown 1 a/b/file; then exit 1; fi
		stat -c '%a' copy/b; stat -c '%a %Y' copy/b/file copy/link`
	const want = "700\n751 1000000000\n777 1100000000"
	dir := tree(t, "")
	r := strict(t, writable(dir))
	wantEqual(t, "in a grant", succeeds(t, r, shIn(dir, script)...), want)
	wantEqual(t, "at home", succeeds(t, r, sh(script)...), want)
	fails(t, r, sh("touch file; chmod u+s file")...)
}

// reach HOW PID does something harmless to a process that takes the same right as doing it harm.
func reach(args []string) error {
	pid := number(args[1])
	switch args[0] {
	case "kill":
		return unix.Kill(pid, 0)
	case "group":
		group, _ := unix.Getpgid(pid)
		return unix.Kill(-group, 0)
	case "tgkill":
		return unix.Tgkill(pid, pid, 0)
	case "pidfd":
		fd, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			return err
		}
		return unix.PidfdSendSignal(fd, 0, nil, 0)
	case "SIGIO":
		_, err := unix.FcntlInt(1, unix.F_SETOWN, pid)
		return err
	case "nice":
		return unix.Setpriority(unix.PRIO_PROCESS, pid, 19)
	case "affinity":
		var set unix.CPUSet
		_ = unix.SchedGetaffinity(0, &set)
		return unix.SchedSetaffinity(pid, &set)
	}
	return unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, new(unix.Rlimit))
}

const reaches = "kill group tgkill pidfd SIGIO nice affinity prlimit"

// bystander starts a process of the test's own, for probes to aim at.
func bystander(t *testing.T) string {
	cmd := exec.CommandContext(t.Context(), "sleep", "120")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return strconv.Itoa(cmd.Process.Pid)
}

func TestLandlockKeepsTheHostOutOfReach(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	sockets, pid := socketDir(t), bystander(t)
	log, err := net.ListenPacket("unixgram", sockets+"/log")
	check(t, err)
	defer func() { _ = log.Close() }()
	probes := map[string][]string{
		"tcp": listen(t, "tcp", "127.0.0.1:0"), "unix": listen(t, "unix", sockets+"/stream"), "datagram": probe("datagram", sockets+"/log"),
		"System V": probe("shmstat", segment(t)), "memory": probe("peek", "0", pid),
		"command line": {"cat", "/proc/" + pid + "/cmdline"}, "connections": {"cat", "/proc/self/net/tcp"},
	}
	for how := range strings.FieldsSeq(reaches) {
		probes[how] = probe("reach", how, pid)
	}
	r := strict(t, writable(sockets))
	for name, argv := range probes {
		t.Run(name, func(t *testing.T) { blocked(t, r, argv...) })
	}
	r = strict(t, readable("/proc"))
	succeeds(t, r, probes["command line"]...)
	fails(t, r, probes["memory"]...)
}

func TestLandlockTellsOwnProcessesFromTheReaper(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	eachMode(t, readable(self), func(t *testing.T, in commander) {
		succeeds(t, in, sh(`setsid sleep 20 & until kill -0 -$!; do :; done
			for how in kill group tgkill nice affinity prlimit; do "$1" probe reach $how $!; done; kill $!`, self)...)
		for _, how := range []string{"kill", "group", "nice"} {
			fails(t, in, sh(`"$1" probe reach $2 $PPID`, self, how)...)
		}
	})
}

func TestLandlockLeavesNothing(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	t.Setenv("TMPDIR", socketDir(t))
	left := func() []string {
		names, _ := filepath.Glob(os.TempDir() + "/hutch-*")
		return names
	}
	killHost(t, func(int) {})
	if len(left()) == 0 {
		t.Fatal("the killed host left nothing to sweep")
	}
	eachMode(t, policy.Default(), func(t *testing.T, in commander) {
		// Each of 31 processes is in a session of its own, and is the parent of the next two.
		const tree = `if [ "$2" -gt 0 ]; then for i in 1 2; do setsid sh -c "$0" "$0" "$1" $(($2-1)) & done; fi; exec sleep "$1"`
		n := newNap()
		cmd := command(t, in, sh(`mkdir -p ~/a/b; chmod 0 ~/a; exec sh -c "$1" "$1" "$2" 4`, tree, string(n))...)
		check(t, cmd.Start())
		n.await(t, 31)
		check(t, cmd.Signal(os.Kill))
		wantEqual(t, "killVerified", wait(cmd).KillVerified, true)
		wantEqual(t, "survivors", len(n.pids()), 0)
	})
	wantEqual(t, "scratch directories", strings.Join(left(), " "), "")
}

func TestLandlockSamplesScratchSpace(t *testing.T) {
	long(t)
	if !withoutNamespaces(t) {
		return
	}
	s := open(t, strict(t, policy.Policy{Limits: policy.Limits{Scratch: policy.GiB, FileSize: policy.GiB, Memory: 2 * policy.GiB}}))
	succeeds(t, s, sh(`mkdir -m 300 closed; head -c 1000M /dev/zero > closed/file; ln closed/file link; rm link; sleep 0.3`)...)
	res := run(t, command(t, s, sh(`exec 3> "$TMPDIR/nameless"; rm "$TMPDIR/nameless"; head -c 30M /dev/zero >&3; sleep 20`)...))
	wantLimit(t, res, hutch.MemoryLimit, 137, "limits.scratch")
	succeeds(t, s, sh("sleep 0.3; rm closed/file")...)
}

// escaped runs a probe in the place of the embedded runtime, as if a script had taken that over.
type escaped []string

func (e escaped) Describe(int64) (launch.Program, error) {
	return launch.Program{Self: true, Embedded: true, Argv: append([]string{"guest", "probe"}, e[2:]...)}, nil
}

func (escaped) Drive(_ context.Context, p launch.Process) { _, _ = p.Bridge.Read(make([]byte, 1)) }

func (escaped) Conclude(status int, _ string) launch.Outcome { return launch.Outcome{ExitCode: status} }

func runEscaped(t *testing.T, r *hutch.Runner, argv []string) *hutch.Result {
	res := run(t, r.Command(launch.WithDriver(t.Context(), escaped(argv)), "guest"))
	wantEqual(t, "enforced", res.Sandbox.Enforced, everyLayer)
	return res
}

// act HOW NAME reads, makes or starts a file.
func act(args []string) (err error) {
	switch args[0] {
	case "read":
		_, err = os.ReadFile(args[1])
	case "make":
		err = os.WriteFile(args[1], nil, 0o644)
	case "start":
		err = exec.Command(args[1]).Run()
	default:
		err = syscall.Exec(args[1], args[1:], nil)
	}
	return err
}

func testEmbeddedGuest(t *testing.T) {
	dir, other, pid := tree(t, "echo old > file; mkdir -p .git/objects .git/refs .git/hooks; echo 'ref: x' > .git/HEAD"), tree(t, "touch secret"), bystander(t)
	p := writable(dir)
	p.Limits.Scratch = policy.MiB
	r := strict(t, p)
	wantOK(t, runEscaped(t, r, probe("act", "read", dir+"/file")))
	probes := [][]string{
		probe("act", "read", other+"/secret"), probe("act", "make", dir+"/new"), probe("act", "start", "/bin/true"), probe("act", "become", "/bin/true"),
		probe("change", "fchmod", dir+"/file"), probe("change", "truncate", dir+"/file"), listen(t, "tcp", "127.0.0.1:0"), probe("peek", "0", pid),
	}
	for how := range strings.FieldsSeq(reaches) {
		probes = append(probes, probe("reach", how, pid))
	}
	for _, argv := range probes {
		outside(t, argv...)
		if res := runEscaped(t, r, argv); res.ExitCode != 1 {
			t.Errorf("%q should have been denied: %s", argv[2:], describe(res))
		}
	}
}

func TestLandlockHoldsTheEmbeddedRuntime(t *testing.T) {
	if withoutNamespaces(t) {
		testEmbeddedGuest(t)
	}
}

func TestRootLandlockHoldsTheEmbeddedRuntime(t *testing.T) {
	if rootWithoutNamespaces(t) {
		testEmbeddedGuest(t)
	}
}

func TestRootLandlockNeedsConsentForClosedGrants(t *testing.T) {
	if !rootWithoutNamespaces(t) {
		return
	}
	dir, other := tree(t, "chmod 700 .; echo old > file"), tree(t, "touch secret")
	wantError(t, run(t, command(t, strict(t, writable(dir)), "true")), hutch.SandboxUnavailable, 125, "CAP_DAC_OVERRIDE")
	r := newRunner(t, degrading(writable(dir)))
	res := run(t, command(t, r, shIn(dir, "test -w file; echo new > file; chmod 600 file; touch made; id -u")...))
	wantEqual(t, "user", wantOK(t, res), "65534")
	wantEqual(t, "enforced", res.Sandbox.Enforced, hutch.Layers{Resources: true, Filesystem: true, Network: true})
	for _, script := range []string{"cat secret", "touch secret", "chmod 600 secret", "echo > new"} {
		blocked(t, r, shIn(other, script)...)
	}

	tool := tree(t, "chmod 700 .; "+toolchain) + "/.tool/bin/tool"
	wantError(t, run(t, command(t, open(t, strict(t, policy.Policy{})), tool, "true")), hutch.SandboxUnavailable, 125, "CAP_DAC_OVERRIDE")
	s := open(t, newRunner(t, degrading(policy.Policy{})))
	res = run(t, command(t, s, tool, "true"))
	wantOK(t, res)
	wantDowngrade(t, res.Sandbox, "privilege")
	wantEqual(t, "the next command's capabilities", field(succeeds(t, s, "cat", "/proc/self/status"), "CapPrm"), "0000000000000000")
}
