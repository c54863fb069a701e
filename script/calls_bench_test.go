package script_test

import (
	"context"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// BenchmarkCalls compares awaited calls of a typed tool, validated and traced, with a bare ping-pong between
// two Node processes. The two take turns, and each times its own loop, so that neither's start counts.
func BenchmarkCalls(b *testing.B) {
	const calls = 10_000
	type number struct {
		N int `json:"n"`
	}
	node, runner := testenv.Program(b, "node"), newRunner(b, policy.Default())
	s := script.Script{
		Source: `await bench.echo({ n: 0 })
			const began = performance.now(), calls = context
			for (let n = 1; n <= calls; n++) if ((await bench.echo({ n })).n !== n) throw new Error("a wrong answer")
			return performance.now() - began`,
		Context: calls,
		CodeMode: &script.CodeMode{Budget: script.Budget{Calls: calls + 1}, Tools: []script.Tool{
			script.NewTool("bench", "echo", "", script.Read, func(_ context.Context, in number) (number, error) { return in, nil }),
		}},
	}
	var ours, peers []float64
	for b.Loop() {
		ms, _, err := script.Eval[float64](b.Context(), runner, s)
		if err != nil {
			b.Fatal(err)
		}
		printed, err := exec.Command(node, "testdata/pingpong.cjs", strconv.Itoa(calls)).Output()
		peerMs, _ := strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
		if err != nil || peerMs == 0 {
			b.Fatalf("node printed %q: %v", printed, err)
		}
		ours, peers = append(ours, calls/ms*1000), append(peers, calls/peerMs*1000)
	}
	median := func(rates []float64) float64 { return slices.Sorted(slices.Values(rates))[len(rates)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "calls/s")
	b.ReportMetric(median(peers), "peer-calls/s")
	b.ReportMetric(median(ours)/median(peers), "ratio")
}
