//go:build linux

package local_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/snapshot"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/policy"
)

var packages = flag.String("packages", "", "a node_modules for BenchmarkFork to copy, in place of a made-up one")

// BenchmarkFork times snapshot.Copy between two machines, beside `cp -a` of the same files from tmpfs.
func BenchmarkFork(b *testing.B) {
	testenv.MinimalEnvironment(b, "cp")
	testimage.Store(b)
	testimage.Busybox(b).Add(b, "busybox")
	for _, tree := range []struct {
		name, image, place string
		fill               func(b *testing.B, dir string)
	}{{"packages", "", "~", writePackages}, {"packages-in-image", "busybox", "/usr", writePackages}, {"large", "", "~", writeLargeFiles}} {
		b.Run(tree.name, func(b *testing.B) {
			memory, err := os.MkdirTemp("/dev/shm", "fork-")
			testenv.Check(b, err, os.Chmod(memory, 0o755))
			b.Cleanup(func() { _ = os.RemoveAll(memory) })
			tree.fill(b, memory+"/tree")
			w := world{Backend: subject(b.TempDir(), machinetest.Folders{Libs: memory}).Open(b)}
			roomy := func(spec *machine.Spec) {
				spec.Image, spec.Policy.Limits.Memory, spec.Policy.Limits.Scratch = tree.image, policy.GiB, policy.GiB
			}
			source := w.startInteractive(b, roomy)
			outputOf(b, source, "cp -r "+source.Paths.Libs+"/tree "+tree.place)
			fork := func() (time.Duration, error) {
				target := w.startInteractive(b, roomy)
				defer func() { testenv.Check(b, w.Remove(context.Background(), target.ID)) }()
				return testenv.Timed(func() error { return snapshot.Copy(b.Context(), source.Agent, target.Agent) })()
			}
			for _, to := range [][2]string{{"tmpfs", memory}, {"disk", b.TempDir()}} {
				b.Run("cp-to-"+to[0], func(b *testing.B) {
					testenv.CompareTurns(b, 50*time.Millisecond, fork, func() (time.Duration, error) {
						defer func() { testenv.Check(b, os.RemoveAll(to[1]+"/copy")) }()
						return testenv.Timed(exec.Command("cp", "-a", memory+"/tree", to[1]+"/copy").Run)()
					})
				})
			}
		})
	}
}

// writePackages makes 5,000 files of about 50 MB, most of them small.
func writePackages(b *testing.B, dir string) {
	if *packages != "" {
		testenv.Output(b, exec.Command("cp", "-r", *packages, dir))
		return
	}
	random, content := rand.New(rand.NewPCG(1, 1)), make([]byte, 1<<20)
	for i := range 5000 {
		name, size := fmt.Sprintf("%s/package%d/lib%d/file%d.js", dir, i/40, i/8, i), random.IntN(1<<(8+random.IntN(8)))
		if i%100 == 0 {
			size = random.IntN(len(content))
		}
		testenv.Check(b, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content[:size], 0o644))
	}
}

func writeLargeFiles(b *testing.B, dir string) {
	content := make([]byte, 64<<20)
	for i := range 4 {
		testenv.Check(b, os.MkdirAll(dir, 0o755), os.WriteFile(fmt.Sprint(dir, "/", i), content, 0o644))
	}
}
