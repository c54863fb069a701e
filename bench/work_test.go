//go:build linux

package bench_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// BenchmarkSustained times batches of runs on all cores. Ours makes and closes its Runner inside the time,
// so refilling and teardown count. The kernel frees namespaces late, which the pause leaves to neither.
func BenchmarkSustained(b *testing.B) {
	testenv.MinimalEnvironment(b, "bwrap")
	const runs = 400
	batch := func(run func() error) error {
		var workers sync.WaitGroup
		failures := make([]error, 2*runtime.NumCPU())
		for i := range failures {
			workers.Go(func() {
				for n := i; n < runs && failures[i] == nil; n += len(failures) {
					failures[i] = run()
				}
			})
		}
		workers.Wait()
		return errors.Join(failures...)
	}
	peer := testenv.Bubblewrap(b, "/bin/true")
	testenv.CompareRates(b, 300*time.Millisecond, runs, "runs", testenv.Timed(func() error {
		runner, err := hutch.New(policy.Default(), hutch.WithPool(4))
		if err != nil {
			return err
		}
		return errors.Join(batch(func() error { return fullyEnforced(runner.Command(b.Context(), "/bin/true").Run()) }), runner.Close())
	}), testenv.Timed(func() error { return batch(peer) }))
}

// besideUnsandboxed compares a command under `hutch run --write dir` with the same outside, in other.
func besideUnsandboxed(b *testing.B, dir, other string, argv ...string) {
	sandboxed := testenv.Command(b, dir, testenv.Binary(b, "hutch"), append([]string{"run", "--write", dir, "--"}, argv...)...)
	testenv.Compare(b, pause, sandboxed, testenv.Command(b, other, argv[0], argv[1:]...))
}

// BenchmarkGoBuild compiles and links a program with an empty cache, and so the runtime too. Both sides
// keep their temporary files on the same disk, since the sandbox's /tmp is in memory.
func BenchmarkGoBuild(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "go")
	dir := goProject(b)
	besideUnsandboxed(b, dir, dir, "sh", "-c", goBuild)
}

const goBuild = `rm -rf cache main && CGO_ENABLED=0 GOCACHE="$PWD/cache" GOTMPDIR="$PWD" go build main.go`

func goProject(b *testing.B) string {
	dir := b.TempDir()
	testenv.Check(b, os.WriteFile(dir+"/main.go", []byte("package main\nfunc main() {}\n"), 0o644))
	return dir
}

// largeRepository has 20,000 files in 200 directories. Each side needs its own: under root the files have
// another owner inside, and git would refresh its index at every turn.
func largeRepository(b *testing.B) string {
	dir := b.TempDir()
	if err := testenv.Command(b, dir, "sh", "-ec", `git init -q; for d in $(seq 200); do mkdir $d; (cd $d; seq 100 | xargs touch -d 2020-01-01); done
		git add .; git -c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm all; sleep 1; git status`)(); err != nil {
		b.Fatal(err)
	}
	return dir
}

func BenchmarkGitStatus(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "git")
	besideUnsandboxed(b, largeRepository(b), largeRepository(b), "git", "status")
}

// BenchmarkStdout has 1 GiB printed to a pipe that this process reads. hutch would enlarge that pipe, so
// both sides get a large one.
func BenchmarkStdout(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch")
	const size = 1 << 30
	through := func(prefix ...string) testenv.Turn {
		argv := append(prefix, "dd", "if=/dev/zero", "bs=64K", fmt.Sprint("count=", size>>16), "status=none")
		return testenv.Timed(func() error {
			cmd := exec.Command(argv[0], argv[1:]...)
			out, err := cmd.StdoutPipe()
			if err != nil {
				return err
			}
			if _, err := unix.FcntlInt(cmd.Stdout.(*os.File).Fd(), unix.F_SETPIPE_SZ, 1<<20); err != nil {
				return err
			}
			if err := cmd.Start(); err != nil {
				return err
			}
			n, _ := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{out}, make([]byte, 64<<10))
			if err := cmd.Wait(); err != nil || n != size {
				return fmt.Errorf("got %d bytes, %v", n, err)
			}
			return nil
		})
	}
	testenv.CompareRates(b, pause, size/1e6, "MB", through(testenv.Binary(b, "hutch"), "run", "--"), through())
}

// BenchmarkGitStatusInSession leaves out the making of the sandbox.
func BenchmarkGitStatusInSession(b *testing.B) {
	testenv.MinimalEnvironment(b, "git")
	dir, roomy := largeRepository(b), policy.Roomy()
	roomy.Files.Write = []string{dir}
	session, err := newRunner(b, roomy).Open(b.Context())
	testenv.Check(b, err)
	testenv.Compare(b, pause, func() error {
		cmd := session.Command(b.Context(), "git", "status")
		cmd.Dir = dir
		return fullyEnforced(cmd.Run())
	}, testenv.Command(b, largeRepository(b), "git", "status"))
}
