//go:build linux

package bench_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// inTier gives work that runs hutch in dir as an ordinary user, who may make that many user namespaces.
func inTier(b *testing.B, dir string, namespaces int, args ...string) func() ([]byte, error) {
	const limit = "/proc/sys/user/max_user_namespaces" // harmless: the shell starts in a new user namespace, or not at all
	script := fmt.Sprintf(`echo %d > %s; exec setpriv --inh-caps -all --ambient-caps -all "$@"`, namespaces, limit)
	return func() ([]byte, error) {
		cmd := exec.Command("sh", append([]string{"-ec", script, "sh", testenv.Binary(b, "hutch")}, args...)...)
		cmd.Dir, cmd.SysProcAttr = dir, testenv.SoleUser(1000, unix.CAP_SYS_RESOURCE)
		return cmd.CombinedOutput()
	}
}

// besideNamespaces times a script in the Landlock tier and in the other, in a project that setup makes. reset comes
// before each turn, and is not timed.
func besideNamespaces(b *testing.B, setup, reset, script string) {
	for _, c := range []struct{ name, layout, flags string }{
		{"plain", ":", ""}, {"repository", "git init -q", ""}, {"hidden", "git init -q; touch .env", "--hide .env"},
	} {
		b.Run(c.name, func(b *testing.B) {
			var sides []testenv.Turn
			for namespaces, mechanism := range []string{"a broker on the host", "mount namespace"} {
				dir := b.TempDir()
				testenv.Check(b, testenv.Command(b, dir, "sh", "-ec", c.layout+"; "+setup)())
				if report, err := inTier(b, dir, 100*namespaces, "doctor")(); !bytes.Contains(report, []byte(mechanism)) {
					testenv.Lacks(b, "%s: %v: %s", mechanism, err, report)
				}
				args := append(strings.Fields("run --write . "+c.flags), "--", "sh", "-ec", script)
				work, tidy := inTier(b, dir, 100*namespaces, args...), testenv.Command(b, dir, "sh", "-ec", reset)
				timed := testenv.Timed(func() error {
					if output, err := work(); err != nil {
						return fmt.Errorf("%w: %s", err, output)
					}
					return nil
				})
				sides = append(sides, func() (time.Duration, error) {
					testenv.Check(b, tidy())
					return timed()
				})
			}
			times := testenv.Turns(b, pause, sides...)
			ours, peers := testenv.Percentile(times[0], 50), testenv.Percentile(times[1], 50)
			b.ReportMetric(ours, "ms")
			b.ReportMetric(peers, "peer-ms")
			b.ReportMetric(ours/peers, "ratio")
		})
	}
}

// BenchmarkLandlockGoBuild builds with an empty cache. Both sides keep their temporary files on the same disk.
func BenchmarkLandlockGoBuild(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "go", "git", "setpriv")
	besideNamespaces(b, `printf 'package main\nfunc main() {}\n' > main.go`, "rm -rf cache main",
		`CGO_ENABLED=0 GOCACHE="$PWD/cache" GOTMPDIR="$PWD" go build -buildvcs=false main.go`)
}

// BenchmarkLandlockNpmInstall installs npm itself, with the packages that it bundles, from a tarball.
func BenchmarkLandlockNpmInstall(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "node", "npm", "git", "setpriv")
	program, err := filepath.EvalSymlinks(testenv.Program(b, "npm"))
	testenv.Check(b, err)
	b.Setenv("PACKAGE", filepath.Dir(filepath.Dir(program)))
	besideNamespaces(b, `tar -czhf npm.tgz -C "$PACKAGE/.." "${PACKAGE##*/}"`, "rm -rf node_modules cache package*.json; echo {} > package.json",
		"npm install --offline --no-audit --no-fund --ignore-scripts --no-update-notifier --cache cache ./npm.tgz")
}

// BenchmarkLandlockOpen opens a file 20,000 times, which is the worst case.
func BenchmarkLandlockOpen(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "git", "setpriv")
	besideNamespaces(b, "touch file", ":", "for i in $(seq 20000); do : < file; done")
}
