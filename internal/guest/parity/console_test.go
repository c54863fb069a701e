//go:build unix

package parity

import (
	"os"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/script"
)

func TestConsole(t *testing.T) {
	t.Parallel()
	requirePeer(t, script.Node)
	source, err := os.ReadFile("testdata/console.js")
	testenv.Check(t, err)
	runner := newRunner(t)
	printed := func(runtime script.Runtime) string {
		_, res, err := script.Eval[any](t.Context(), runner, script.Script{Source: string(source), Runtime: runtime})
		testenv.Check(t, err)
		return res.Stdout + "and on stderr:\n" + res.Stderr
	}
	if got, want := printed(script.Embedded), printed(script.Node); got != want {
		t.Errorf("the embedded runtime printed:\n%s\nand Node:\n%s", got, want)
	}
}
