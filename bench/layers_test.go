//go:build linux

package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// hutchIn gives the work of one hutch command in dir.
func hutchIn(b *testing.B, dir string, args ...string) func() error {
	return testenv.Command(b, dir, testenv.Binary(b, "hutch"), args...)
}

// between gives the Turn that times work alone. before and after may be nil.
func between(before, work, after func() error) testenv.Turn {
	return func() (time.Duration, error) {
		if before != nil {
			if err := before(); err != nil {
				return 0, err
			}
		}
		took, err := testenv.Timed(work)()
		if err == nil && after != nil {
			err = after()
		}
		return took, err
	}
}

// BenchmarkDraftStart gives what a new draft and a continued one add to a run, as parts of bubblewrap's start-up.
func BenchmarkDraftStart(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "bwrap", "git")
	for _, project := range []struct{ name, dir string }{{"empty", b.TempDir()}, {"20000-files", largeRepository(b)}} {
		b.Run(project.name, func(b *testing.B) {
			run := func(flags ...string) func() error {
				return hutchIn(b, project.dir, slices.Concat([]string{"run", "--write", "."}, flags, []string{"--", "/bin/true"})...)
			}
			times := testenv.Turns(b, pause,
				testenv.Timed(run()),
				between(nil, run("--draft", "new"), hutchIn(b, "", "draft", "discard", "new")),
				testenv.Timed(run("--draft", project.name)),
				testenv.Timed(testenv.Bubblewrap(b, "/bin/true")))
			inPlace, peer := testenv.Percentile(times[0], 50), testenv.Percentile(times[3], 50)
			b.ReportMetric(inPlace, "in-place-ms")
			b.ReportMetric(peer, "peer-ms")
			b.ReportMetric((testenv.Percentile(times[1], 50)-inPlace)/peer, "new-adds-ratio")
			b.ReportMetric((testenv.Percentile(times[2], 50)-inPlace)/peer, "continued-adds-ratio")
		})
	}
}

// BenchmarkDraftGoBuild is BenchmarkGoBuild with the cache and the temporary files in a new draft.
func BenchmarkDraftGoBuild(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "go")
	drafted := hutchIn(b, goProject(b), "run", "--write", ".", "--draft", "build", "--", "sh", "-c", goBuild)
	outside := goProject(b)
	testenv.CompareTurns(b, pause,
		between(nil, drafted, hutchIn(b, "", "draft", "discard", "build")),
		between(nil, testenv.Command(b, outside, "sh", "-c", goBuild), testenv.Command(b, outside, "rm", "-r", "cache", "main")))
}

// largeBesideSmall compares a command on a draft in a project of 20,000 files with the same in one that has only
// the files that the draft changes. finish, unless it is empty, is the command that removes the draft.
func largeBesideSmall(b *testing.B, command, finish string) {
	testenv.MinimalEnvironment(b, "hutch", "git")
	large := largeRepository(b)
	for _, dirs := range []int{1, 10} {
		b.Run(fmt.Sprint(100*dirs, "-changes"), func(b *testing.B) {
			small := b.TempDir()
			change := fmt.Sprintf(`for d in $(seq %d); do mkdir -p $d; for f in $(seq 100); do echo more >>$d/$f; done; done`, dirs)
			testenv.Check(b, testenv.Command(b, small, "sh", "-ec", "git init -q; "+change)())
			side := func(dir string) testenv.Turn {
				var after func() error
				if finish != "" {
					after = hutchIn(b, dir, "draft", finish, "edit")
				}
				edit := hutchIn(b, dir, "run", "--write", ".", "--draft", "edit", "--", "sh", "-ec", change)
				return between(edit, hutchIn(b, dir, "draft", command, "edit"), after)
			}
			testenv.CompareTurns(b, pause, side(large), side(small))
		})
	}
}

func BenchmarkDraftDiff(b *testing.B)  { largeBesideSmall(b, "diff", "discard") }
func BenchmarkDraftApply(b *testing.B) { largeBesideSmall(b, "apply", "") }

// BenchmarkImageBesideDockerRun runs Docker's own image, by way of `docker save`.
func BenchmarkImageBesideDockerRun(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "docker")
	host, image := testenv.Docker(b)
	saved := b.TempDir() + "/image.tar"
	testenv.Check(b, testenv.Command(b, "", "docker", "--host", host, "save", "--output", saved, image)())
	testenv.Check(b, hutchIn(b, "", "image", "load", saved)())
	testenv.Compare(b, pause, hutchIn(b, "", "run", "--image", image, "--", "true"),
		testenv.Command(b, "", "docker", "--host", host, "run", "--rm", "--network", "none", image, "true"))
}
