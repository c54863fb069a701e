//go:build linux

package conformance_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestALimitCutsOutputBetweenCharacters(t *testing.T) {
	t.Parallel()
	eachMode(t, policy.Policy{Limits: policy.Limits{Output: 11}}, func(t *testing.T, in commander) {
		res := run(t, command(t, in, sh(`printf 😀😀😀😀`)...))
		wantLimit(t, res, hutch.OutputLimit, 137, "limits.output")
		wantEqual(t, "stdout", res.Stdout, "😀😀")
		wantEqual(t, "stderr", run(t, command(t, in, sh(`printf €€€€ >&2`)...)).Stderr, "€€€")

		res = run(t, command(t, in, sh(`printf 'a\342\202'`)...))
		wantEqual(t, "output that was not cut", res.Stdout, "a\xe2\x82")
		wantEqual(t, "outputTruncated", res.OutputTruncated, false)
	})
}

// A program's buffer is flushed wherever it is full, so any limit can come in the middle of a character.
func TestAKillLeavesNoPartOfACharacter(t *testing.T) {
	t.Parallel()
	r := limited(t, policy.Limits{Processes: 4})
	res := run(t, command(t, r, sh(`printf 'a\342\202'; for i in 1 2 3 4 5 6; do sleep 20 & done; wait`)...))
	wantLimit(t, res, hutch.ProcessLimit, 137, "limits.processes")
	wantEqual(t, "stdout", res.Stdout, "a")
	wantEqual(t, "outputTruncated", res.OutputTruncated, true)
}

// This test is not parallel, since it counts the whole process's allocations.
func TestKeptOutputTakesItsOwnSize(t *testing.T) {
	long(t)
	for limit, cure := range map[policy.Size]string{
		policy.Unlimited: "the most that a result keeps of a stream; stream it with Stdout",
		256 * policy.MiB: "raise limits.output, and stream it with Stdout",
	} {
		cmd := command(t, limited(t, policy.Limits{Output: limit}), sh(`yes € | tr -d '\n' | head -c 257M`)...)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		res := run(t, cmd)
		runtime.ReadMemStats(&after)
		wantLimit(t, res, hutch.OutputLimit, 137, cure)
		wantEqual(t, "bytes kept", len(res.Stdout), 256<<20-1)
		wantEqual(t, "ends with a character", strings.HasSuffix(res.Stdout, "€"), true)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 288<<20 {
			t.Errorf("keeping 256MiB allocated %dMiB", allocated>>20)
		}
	}
}
