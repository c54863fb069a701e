//go:build unix

package parity

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// An observation is one call of see. Its Message is for the reader, and is not compared.
type observation struct{ Label, Value, Message string }

var directive = regexp.MustCompile(`(?m)^// (peer|env): (\S+)$`)

func TestParity(t *testing.T) {
	files, err := filepath.Glob("testdata/*/*.js")
	testenv.Check(t, err)
	helper, err := os.ReadFile("testdata/parity.js")
	testenv.Check(t, err)
	runner := newRunner(t)
	for _, file := range files {
		if strings.HasPrefix(file, "testdata/packages/") {
			continue
		}
		t.Run(strings.TrimSuffix(strings.TrimPrefix(file, "testdata/"), ".js"), func(t *testing.T) {
			t.Parallel()
			source, err := os.ReadFile(file)
			testenv.Check(t, err)
			compare(t, runner, script.Script{
				Name:    filepath.Base(file),
				Source:  string(source) + "\nexport { default } from 'parity'",
				Modules: map[string]string{"parity": string(helper)},
			})
		})
	}
}

func newRunner(t *testing.T) *hutch.Runner {
	pol := policy.Default()
	pol.Limits.Output = 60 * policy.MiB
	runner, err := hutch.New(pol)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = runner.Close() })
	return runner
}

var nodeVersion = sync.OnceValue(func() string {
	version, _ := exec.Command("node", "-p", `process.version + " with ICU " + process.versions.icu`).Output()
	return strings.TrimSpace(string(version))
})

// requirePeer needs the Node that the embedded runtime follows, since others print and format differently.
func requirePeer(t *testing.T, peer script.Runtime) {
	t.Helper()
	testenv.Program(t, string(peer))
	if peer == script.Node && (!strings.HasPrefix(nodeVersion(), "v20.") || !strings.Contains(nodeVersion(), "ICU 78.")) {
		testenv.Lacks(t, "Node 20 with ICU 78, such as 20.20.2; PATH has %s", nodeVersion())
	}
}

// compare runs a script on the embedded runtime and on its peer, and reports where they differ.
func compare(t *testing.T, runner *hutch.Runner, s script.Script) {
	peer := script.Node
	s.Env = append(s.Env, "TZ=UTC", "LANG=en_US.UTF-8")
	for _, match := range directive.FindAllStringSubmatch(s.Source, -1) {
		if match[1] == "peer" {
			peer = script.Runtime(match[2])
		} else {
			s.Env = append(s.Env, match[2])
		}
	}
	requirePeer(t, peer)
	want, got := observe(t, runner, s, peer), observe(t, runner, s, script.Embedded)
	if len(want) == 0 || len(got) != len(want) {
		t.Fatalf("%d observations, and %d on %s", len(got), len(want), peer)
	}
	const shown = 25
	var differences int
	for i := range want {
		if got[i].Label == want[i].Label && got[i].Value == want[i].Value {
			continue
		}
		if differences++; differences <= shown {
			t.Errorf("%.300s\n%9s %.700s %.200s\n%9s %.700s %.200s",
				want[i].Label, "embedded", got[i].Value, got[i].Message, peer, want[i].Value, want[i].Message)
		}
	}
	t.Logf("%d of %d observations differ", differences, len(want))
}

func observe(t *testing.T, runner *hutch.Runner, s script.Script, runtime script.Runtime) []observation {
	s.Runtime = runtime
	seen, res, err := script.Eval[[]observation](t.Context(), runner, s)
	if err != nil {
		t.Fatalf("on %s: %v\n%s\n%.2000s", runtime, err, res.Error.Stack, res.Stdout+res.Stderr)
	}
	return seen
}
