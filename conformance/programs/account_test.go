//go:build linux

package programs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
)

// An account is a home and a project that one row has to itself.
type account struct {
	t             *testing.T
	row           *row
	home, project string
	env           []string
}

// newAccount lays the row's project out, and runs its setup.
func newAccount(t *testing.T, r *row) *account {
	path := searchPath(r)
	for _, name := range append([]string{r.program}, r.needs...) {
		if !installed(name, path) {
			testenv.Lacks(t, "%s", name)
		}
	}
	top := homesDir(t)
	a := &account{t: t, row: r, home: filepath.Join(top, "ada")}
	a.project = filepath.Join(a.home, "project")
	if r.outsideHome {
		a.project = filepath.Join(top, "project")
	}
	shared, err := filepath.Abs("testdata/shared")
	temp := filepath.Join(top, "tmp")
	testenv.Check(t, err, os.Mkdir(a.home, 0o700), os.Mkdir(a.project, 0o755), os.Mkdir(temp, 0o700),
		txtar.Write(&txtar.Archive{Files: r.files}, a.project))
	a.env = []string{
		"HOME=" + a.home, "TMPDIR=" + temp, "LANG=C.UTF-8", "TZ=UTC", "NO_COLOR=1",
		"TOOLS=" + tools, "SHARED=" + shared,
		"DBUS_SYSTEM_BUS_ADDRESS=disabled:", "DBUS_SESSION_BUS_ADDRESS=disabled:", // browsers would call the host's
	}
	for _, variable := range append([]string{"PATH=" + strings.Join(path, ":")}, r.env...) {
		a.env = append(a.env, strings.ReplaceAll(variable, "$HOME", a.home))
	}
	if got := a.outside(0, r.setup); got.err != nil {
		testenv.Lacks(t, "what the setup needs: %v", got)
	}
	return a
}

// homesDir makes a directory where homes are. In /tmp, which a sandbox has of its own, a guest could write
// beside its project, and that would hide failures.
func homesDir(t *testing.T) string {
	parent := "/home"
	if os.Geteuid() != 0 {
		parent = os.Getenv("HOME")
	}
	dir, err := os.MkdirTemp(parent, "t") // without namespaces, a socket's name in scratch space begins with it
	if err != nil {
		testenv.Lacks(t, "a place for a home: %v", err)
	}
	t.Cleanup(func() {
		// Go's module cache is read-only.
		_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(name, 0o700)
			}
			return nil
		})
		testenv.Check(t, os.RemoveAll(dir))
	})
	testenv.Check(t, os.Chmod(dir, 0o755))
	return dir
}

// searchPath takes only Go and Node.js from the tester's PATH, so that no other toolchain stands in for a row's.
func searchPath(r *row) []string {
	path := append(slices.Clone(r.path), "/usr/bin", "/bin", "/usr/sbin")
	for _, name := range []string{"go", "node"} {
		if file, err := exec.LookPath(name); err == nil && !installed(name, path) {
			path = append(path, filepath.Dir(file))
		}
	}
	return path
}

func installed(name string, path []string) bool {
	if filepath.IsAbs(name) {
		path = []string{"/"}
	}
	return slices.ContainsFunc(path, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// An outcome is what one command did.
type outcome struct {
	line   string
	output string // with stderr, unless the row is noisy
	stderr string // if it is
	err    error
}

func (o outcome) String() string {
	return fmt.Sprintf("%s: %v\n%s%s", o.line, o.err, o.output, o.stderr)
}

// outside runs a line of shell in the project, as part of run number n.
func (a *account) outside(n int, line string) outcome {
	if !a.row.dialsOut || hasOnlyLoopback() {
		return a.shell(n, line, onHost)
	}
	got := a.shell(n, line, island.Run)
	if errors.Is(got.err, island.ErrUnavailable) {
		testenv.Lacks(a.t, "%v", got)
	}
	return got
}

// hasOnlyLoopback says whether the test is on an island already, as in a container without a network.
func hasOnlyLoopback() bool {
	all, err := net.Interfaces()
	return err == nil && !slices.ContainsFunc(all, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 })
}

// inside is outside, with hutch and its flags before the line.
func (a *account) inside(n int, flags, line string) outcome {
	hutch := "'" + strings.ReplaceAll(testenv.Binary(a.t, "hutch"), "'", `'\''`) + "'"
	if !a.row.drafted {
		return a.shell(n, fmt.Sprintf("%s run --write . %s -- %s", hutch, flags, line), onHost)
	}
	got := a.shell(n, fmt.Sprintf("%s run --write . --draft row %s -- %s", hutch, flags, line), onHost)
	if applied := a.shell(n, hutch+" draft apply row", onHost); applied.err != nil && got.err == nil {
		return applied
	}
	return got
}

func (a *account) shell(n int, line string, run func([]string, func(*exec.Cmd)) error) outcome {
	args := slices.Concat([]string{"/usr/bin/env", "-i", "N=" + strconv.Itoa(n)}, a.env,
		[]string{"timeout", "--verbose", "--kill-after=10s", "4m", "sh", "-ec", line})
	var output, stderr bytes.Buffer
	err := run(args, func(cmd *exec.Cmd) {
		cmd.Dir, cmd.Stdout, cmd.Stderr = a.project, &output, &output
		cmd.WaitDelay = 30 * time.Second // a process that is left with the pipe is a failure
		if a.row.noisy {
			cmd.Stderr = &stderr
		}
	})
	return outcome{line: line, output: output.String(), stderr: stderr.String(), err: err}
}

func onHost(args []string, adjust func(*exec.Cmd)) error {
	cmd := exec.Command(args[0], args[1:]...)
	adjust(cmd)
	return cmd.Run()
}

func TestMain(m *testing.M) {
	if island.Inside() { // it was started there to run a command
		fmt.Fprintln(os.Stderr, syscall.Exec(os.Args[1], os.Args[1:], nil))
		os.Exit(1)
	}
	os.Exit(m.Run())
}
