package script_test

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// BenchmarkCalls compares awaited calls of a typed tool, validated and traced, with a bare ping-pong between
// two Node processes. The two take turns, and each times its own loop, after as many calls untimed, so that
// neither a start nor V8's warming up counts.
func BenchmarkCalls(b *testing.B) {
	testenv.MinimalEnvironment(b, "node")
	const calls = 10_000
	type number struct {
		N int `json:"n"`
	}
	node, runner := testenv.Program(b, "node"), newRunner(b, policy.Default())
	s := script.Script{
		Source: `const calls = context, loop = async () => {
				for (let n = 1; n <= calls; n++) if ((await bench.echo({ n })).n !== n) throw new Error("a wrong answer")
			}
			await loop()
			const began = performance.now()
			await loop()
			return Math.round((performance.now() - began) * 1e6)`,
		Context: calls,
		CodeMode: &script.CodeMode{Budget: script.Budget{Calls: 2 * calls}, Tools: []script.Tool{
			script.NewTool("bench", "echo", "", script.Read, func(_ context.Context, in number) (number, error) { return in, nil }),
		}},
	}
	testenv.CompareRates(b, pause, calls, "calls", func() (time.Duration, error) {
		took, _, err := script.Eval[time.Duration](b.Context(), runner, s)
		return took, err
	}, func() (took time.Duration, err error) {
		printed, err := exec.Command(node, "testdata/pingpong.cjs", strconv.Itoa(calls)).Output()
		if err == nil {
			_, err = fmt.Sscan(string(printed), &took)
		}
		return took, err
	})
}
