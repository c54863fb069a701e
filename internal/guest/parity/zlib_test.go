//go:build unix

package parity

import (
	_ "embed"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/script"
)

//go:embed testdata/zlib/crossing.cjs
var crossing string

func TestZlibCrosses(t *testing.T) {
	t.Parallel()
	requirePeer(t, script.Node)
	runner := newRunner(t)
	for from, to := range map[script.Runtime]script.Runtime{script.Embedded: script.Node, script.Node: script.Embedded} {
		packed, _, err := script.Eval[[]string](t.Context(), runner, script.Script{Source: crossing, Runtime: from})
		testenv.Check(t, err)
		wrong, _, err := script.Eval[[]string](t.Context(), runner, script.Script{Source: crossing, Runtime: to, Context: packed})
		if err != nil || len(wrong) > 0 {
			t.Errorf("from %s to %s: %v %v", from, to, wrong, err)
		}
	}
}
