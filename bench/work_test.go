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

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// BenchmarkSustained times batches of runs on all cores. Ours makes and closes its Runner inside the time,
// so refilling and teardown count. The kernel frees namespaces late, which the pause leaves to neither.
func BenchmarkSustained(b *testing.B) {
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
	var took [2]time.Duration
	for b.Loop() {
		for i, work := range []func() error{func() error {
			runner, err := hutch.New(policy.Default(), hutch.WithPool(4))
			if err != nil {
				return err
			}
			return errors.Join(batch(func() error { return fullyEnforced(runner.Command(b.Context(), "/bin/true").Run()) }), runner.Close())
		}, func() error { return batch(bubblewrap(b, "/bin/true")) }} {
			time.Sleep(300 * time.Millisecond)
			began := time.Now()
			if err := work(); err != nil {
				b.Fatal(err)
			}
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(runs*b.N)/took[0].Seconds(), "runs/s")
	b.ReportMetric(float64(runs*b.N)/took[1].Seconds(), "peer-runs/s")
	b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "rate-ratio")
}

// besideUnsandboxed compares a command under `hutch run --write dir` with the same outside, in other.
func besideUnsandboxed(b *testing.B, dir, other string, env []string, argv ...string) {
	sandboxed := []string{testenv.Binary(b, "hutch"), "run", "--write", dir}
	for _, entry := range env {
		sandboxed = append(sandboxed, "--env", entry)
	}
	testenv.Compare(b, pause, in(dir, nil, append(append(sandboxed, "--"), argv...)...), in(other, env, argv...))
}

func in(dir string, env []string, argv ...string) func() error {
	return func() error {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
}

// BenchmarkGoBuild compiles and links a program with an empty cache, and so the runtime too.
func BenchmarkGoBuild(b *testing.B) {
	dir := b.TempDir()
	if err := os.WriteFile(dir+"/main.go", []byte("package main\nfunc main() {}\n"), 0o644); err != nil {
		b.Fatal(err)
	}
	besideUnsandboxed(b, dir, dir, []string{"CGO_ENABLED=0", "GOCACHE=" + dir + "/cache"}, "sh", "-c", "rm -rf cache main && go build main.go")
}

// largeRepository has 20,000 files in 200 directories. Each side needs its own: under root the files have
// another owner inside, and git would refresh its index at every turn.
func largeRepository(b *testing.B) string {
	dir := b.TempDir()
	if err := in(dir, nil, "sh", "-ec", `git init -q; for d in $(seq 200); do mkdir $d; (cd $d; seq 100 | xargs touch -d 2020-01-01); done
		git add .; git -c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm all; sleep 1; git status`)(); err != nil {
		b.Fatal(err)
	}
	return dir
}

func BenchmarkGitStatus(b *testing.B) {
	besideUnsandboxed(b, largeRepository(b), largeRepository(b), nil, "git", "status")
}

// BenchmarkStdout has 1 GiB printed to a pipe that this process reads. Its ratio is of times.
func BenchmarkStdout(b *testing.B) {
	const size = 1 << 30
	through := func(prefix ...string) func() error {
		argv := append(prefix, "dd", "if=/dev/zero", "bs=64K", fmt.Sprint("count=", size>>16), "status=none")
		return func() error {
			cmd := exec.Command(argv[0], argv[1:]...)
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				return err
			}
			n, _ := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{out}, make([]byte, 64<<10))
			if err := cmd.Wait(); err != nil || n != size {
				return fmt.Errorf("got %d bytes, %v", n, err)
			}
			return nil
		}
	}
	testenv.Compare(b, pause, through(testenv.Binary(b, "hutch"), "run", "--"), through())
}

// BenchmarkGitStatusInSession leaves out the making of the sandbox.
func BenchmarkGitStatusInSession(b *testing.B) {
	dir, roomy := largeRepository(b), policy.Roomy()
	roomy.Files.Write = []string{dir}
	runner, err := hutch.New(roomy)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = runner.Close() }()
	session, err := runner.Open(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	testenv.Compare(b, pause, func() error {
		cmd := session.Command(b.Context(), "git", "status")
		cmd.Dir = dir
		return fullyEnforced(cmd.Run())
	}, in(largeRepository(b), nil, "git", "status"))
}
