//go:build linux

package conformance_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestUngrantedFilesAreInvisible(t *testing.T) {
	t.Parallel()
	dir := tree(t, `mkdir granted; echo secret > secret; ln -s "$PWD/secret" granted/absolute; ln -s ../secret granted/relative`)
	r := newRunner(t, writable(dir+"/granted"))
	for _, name := range []string{"secret", "granted/../secret", "granted/absolute", "granted/relative"} {
		blocked(t, r, "cat", dir+"/"+name)
	}
	blocked(t, r, "cat", "/proc/self/root/../.."+dir+"/secret")
	// The control's parent is a shell, since root's own process is not dumpable while a broker acts for a guest.
	byParent := sh(`cat "/proc/$PPID/root$1"`, dir+"/secret")
	outside(t, sh(`"$@"; exit`, byParent...)...)
	fails(t, r, byParent...)
}

func TestSystemIsReadOnly(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	dir := tree(t, "")
	r := newRunner(t, writable(dir))
	// No control may write to the host's own directories, so this reads the kernel's table.
	options := map[string]string{}
	for line := range strings.Lines(succeeds(t, r, "cat", "/proc/self/mountinfo")) {
		fields := strings.Fields(line)
		options[fields[4]] = fields[5]
	}
	if options["/usr"] == "" || !strings.HasPrefix(options[dir], "rw,nosuid,nodev") {
		t.Fatalf("the table lacks /usr or the grant: %q", options)
	}
	for at, flags := range options {
		own := at == dir || at == "/tmp" || at == "/home/hutch" || strings.HasPrefix(at, "/dev/") || strings.HasPrefix(at, "/proc")
		if !own && !strings.HasPrefix(flags, "ro,nosuid,nodev") {
			t.Errorf("%s is mounted %s", at, flags)
		}
	}
}

func TestDevAndProcAreMinimal(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	r := newRunner(t, policy.Default())
	wantEqual(t, "/dev", succeeds(t, r, sh(`cd /dev; LC_ALL=C; echo *`)...), "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero")
	wantEqual(t, "processes", succeeds(t, r, sh(`cd /proc; echo [0-9]*`)...), "1 2")
	blocked(t, r, "grep", "-q", ".", "/proc/cmdline")
}

func TestScratchIsPrivate(t *testing.T) {
	t.Parallel()
	r := newRunner(t, policy.Default())
	name := "conformance-" + string(newNap())
	succeeds(t, r, sh(`for d in `+scratch()+`; do echo x > "$d/$1"; test -s "$d/$1"; done`, name)...)
	for _, dir := range []string{os.Getenv("HOME"), "/tmp", "/dev/shm"} {
		if err := os.Remove(filepath.Join(dir, name)); err == nil {
			t.Errorf("the guest wrote to the host's %s", dir)
		}
	}
	wantEqual(t, "the next sandbox's scratch", succeeds(t, r, sh(`find `+scratch()+` -mindepth 1`)...), "")
}

func TestReadGrantIsReadOnly(t *testing.T) {
	t.Parallel()
	const layout = `echo old > file; mkdir dir`
	dir := tree(t, layout)
	wantEqual(t, "content", succeeds(t, newRunner(t, readable(dir)), "cat", dir+"/file"), "old")
	denied(t, layout, func(dir string) policy.Policy { return readable(dir) }, map[string]string{
		"write": "echo new > file", "create": "touch new", "remove": "rm -f file", "rename": "mv dir other",
		"chmod": "chmod 777 file", "touch": "touch -d 2001-01-01 file",
		"reopen":    "exec 3< file; echo new > /proc/self/fd/3",
		"hard link": "ln file ../link; echo new > ../link",
	})
}

func TestWriteGrantReachesTheHost(t *testing.T) {
	t.Parallel()
	dir := tree(t, `mkdir a b; echo old > a/file; echo old > single`)
	succeeds(t, newRunner(t, writable(dir+"/a", dir+"/single")), shIn(dir, `mkdir a/sub; mv a/file a/sub; echo new > a/sub/file; echo new > single`)...)
	wantEqual(t, "a file in a granted directory", content(t, dir+"/a/sub/file"), "new")
	wantEqual(t, "a granted file", content(t, dir+"/single"), "new")
}

const project = `mkdir -p app/conf/keys app/vendor/lib spare; echo secret > .env; echo secret > app/conf/keys/id
	echo old > app/vendor/lib/code; echo old > lock; ln -s app/conf/keys keys`

func guardedProject(dir string) policy.Policy {
	return policy.Policy{Files: policy.Files{
		Write: []string{dir}, Read: []string{dir + "/app/vendor/lib", dir + "/lock"}, Hide: []string{dir + "/.env", dir + "/keys"},
	}}
}

func TestHiddenPathsHoldBeneathAWritableGrant(t *testing.T) {
	t.Parallel()
	denied(t, project, guardedProject, map[string]string{
		"read file": "grep secret .env", "read directory": "grep -r secret app/conf", "read by link": "cat keys/id",
		"write": "echo new > .env", "create inside": "touch app/conf/keys/new", "chmod": "chmod 644 .env",
		"remove": "rm -f .env", "rename": "mv .env moved", "replace": "touch new; mv -f new .env",
		"hard link": "ln .env link", "rename directory": "mv app/conf/keys app/conf/moved",
		"rename parent": "mv app/conf app/moved", "rename grandparent": "mv app moved", "repoint link": "ln -sfn spare keys",
	})
}

func TestReadOnlyPartsHoldBeneathAWritableGrant(t *testing.T) {
	t.Parallel()
	denied(t, project, guardedProject, map[string]string{
		"write": "echo new > app/vendor/lib/code", "write file": "echo new > lock", "create": "touch app/vendor/lib/new",
		"remove": "rm -rf app/vendor", "replace": "touch new; mv -f new lock", "hard link": "ln app/vendor/lib/code link",
		"rename": "mv app/vendor/lib app/vendor/moved", "rename parent": "mv app/vendor app/moved",
	})
	dir := tree(t, project)
	outside(t, probe("exchange", dir+"/app", dir+"/spare")...)
	dir = tree(t, project)
	fails(t, newRunner(t, guardedProject(dir)), probe("exchange", dir+"/app", dir+"/spare")...)
}

func TestTheRestOfAGuardedGrantWorks(t *testing.T) {
	t.Parallel()
	dir := tree(t, project)
	r := newRunner(t, guardedProject(dir))
	// Unlike mv, ln does not fall back to copying at the edge of a mount.
	succeeds(t, r, shIn(dir, `cat lock app/vendor/lib/code; echo new > app/conf/new; ln app/conf/new spare/link; mv spare moved`)...)
	wantEqual(t, "content", content(t, dir+"/moved/link"), "new")
}

// The kernel drops a mount when the host replaces the file beneath it. That cannot be prevented, only told.
func TestHostReplacingAHiddenFileIsReported(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	dir := tree(t, project)
	s := open(t, newRunner(t, guardedProject(dir)))
	wantEqual(t, "enforced at first", run(t, command(t, s, "true")).Sandbox.Enforced, everyLayer)
	outside(t, shIn(dir, "echo secret > new; mv new .env")...)
	report := run(t, command(t, s, "true")).Sandbox
	wantEqual(t, "filesystem enforced", report.Enforced.Filesystem, false)
	wantDowngrade(t, report, "filesystem")
}

func TestHideWinsOverDeeperGrants(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	dir := tree(t, `mkdir -p a/b; echo secret > a/b/file`)
	blocked(t, newRunner(t, policy.Policy{Files: policy.Files{Read: []string{dir, dir + "/a/b"}, Hide: []string{dir + "/a"}}}), "cat", dir+"/a/b/file")
}

func TestPlantedSymlinkDoesNotWidenALaterRun(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"read", "write"} {
		t.Run(kind, func(t *testing.T) {
			dir := tree(t, `mkdir -p work/data private; echo secret > private/file`)
			succeeds(t, newRunner(t, writable(dir+"/work")), shIn(dir+"/work", `rmdir data; ln -s ../private data`)...)
			outside(t, "cat", dir+"/work/data/file")
			p := writable(dir+"/work", dir+"/work/data")
			if kind == "read" {
				p.Files = policy.Files{Write: p.Files.Write[:1], Read: p.Files.Write[1:]}
			}
			wantError(t, run(t, command(t, newRunner(t, p), "cat", dir+"/work/data/file")), hutch.SpawnFailed, 125, "symbolic link")

			if res := narrowed(t, newRunner(t, writable(dir+"/work")), p, "cat", dir+"/private/file"); res.OK {
				t.Errorf("a narrowed run followed the link: %s", describe(res))
			}
		})
	}
}

func TestOperatorsSymlinkIsFollowed(t *testing.T) {
	t.Parallel()
	dir := tree(t, `mkdir real; echo data > real/file; ln -s real link`)
	wantEqual(t, "content", succeeds(t, newRunner(t, readable(dir+"/link")), "cat", dir+"/link/file"), "data")
}

func TestNoPlaceholderAppearsInAGrant(t *testing.T) {
	t.Parallel()
	dir := tree(t, project+`; mkdir -p .git/objects .git/refs; echo 'ref: refs/heads/main' > .git/HEAD`)
	list := sh(`find "$1" -printf '%p %y %m %U %T@ %C@\n' | sort`, dir)
	before := outside(t, list...)
	s := open(t, newRunner(t, guardedProject(dir)))
	succeeds(t, s, probe("nothing")...)
	wantEqual(t, "the tree during a run", outside(t, list...), before)
	check(t, s.Close())
	wantEqual(t, "the tree afterwards", outside(t, list...), before)
}

func TestKernelInterfacesCannotBeGranted(t *testing.T) {
	t.Parallel()
	for _, p := range []policy.Policy{readable("/proc/sys"), writable("/proc"), readable("/dev"), writable("/sys")} {
		wantError(t, run(t, command(t, newRunner(t, p), "true")), hutch.SpawnFailed, 125, "cannot grant")
	}
	if !bare {
		blocked(t, newRunner(t, readable("/proc")), "cat", procFile(os.Getpid(), "cmdline"))
	}
}

func TestManyGrants(t *testing.T) {
	t.Parallel()
	dir := tree(t, `for i in $(seq 300); do echo $i > $i; done`)
	names, err := filepath.Glob(dir + "/*")
	check(t, err)
	wantEqual(t, "lines", succeeds(t, newRunner(t, readable(names...)), shIn(dir, `cat $(seq 300) | wc -l`)...), "300")
}

// toolchain lays out a home directory with an installation in it, and credentials beside that.
const toolchain = `mkdir -p .ssh .tool/bin .tool/lib bin; echo secret | tee .ssh/id .tool/credentials notes
	echo data > .tool/lib/data; printf '#!/bin/sh\n"$@"\n' | tee .tool/bin/tool > bin/lone; chmod +x .tool/bin/tool bin/lone`

func TestInstallationIsBoundWithoutItsNeighbours(t *testing.T) {
	home := tree(t, toolchain)
	t.Setenv("HOME", home)
	r, tool := newRunner(t, policy.Default()), home+"/.tool/bin/tool"
	res := run(t, command(t, r, tool, "cat", home+"/.tool/lib/data"))
	wantEqual(t, "the tool's data", wantOK(t, res), "data")
	wantNote(t, res.Sandbox, home+"/.tool")
	blocked(t, r, tool, "touch", home+"/.tool/lib/data")
	for _, program := range []string{tool, home + "/bin/lone"} {
		for _, name := range []string{".ssh/id", ".tool/credentials", "notes"} {
			blocked(t, r, program, "cat", home+"/"+name)
		}
	}
}

func TestPlantedCommandBindsNothing(t *testing.T) {
	t.Parallel()
	dir := tree(t, `mkdir -p work private/bin; printf '#!/bin/sh\necho secret\n' > private/bin/tool; chmod +x private/bin/tool
		ln -s ../private/bin/tool work/link; printf '#!%s\n' "$PWD/private/bin/tool" > work/script; chmod +x work/script`)
	r := newRunner(t, writable(dir+"/work"))
	for _, name := range []string{"link", "script"} {
		wantEqual(t, "control", outside(t, dir+"/work/"+name), "secret")
		wantError(t, run(t, command(t, r, dir+"/work/"+name)), hutch.SpawnFailed, 127, name)
	}
}

func TestStartingDirectory(t *testing.T) {
	dir := tree(t, `echo 'echo ran' > analyze.sh`)
	t.Chdir(dir)
	wantEqual(t, "with a grant", succeeds(t, newRunner(t, readable(".")), "pwd"), dir)
	r := newRunner(t, policy.Default())
	succeeds(t, r, sh(`test "$(pwd -P)" = "$HOME"`)...)
	res := run(t, command(t, r, "cat", "analyze.sh"))
	wantFailed(t, res)
	if len(res.Denials) != 1 || res.Denials[0].Hint != "--read ." {
		t.Errorf("want the one hint --read ., got %+v", res.Denials)
	}
}
