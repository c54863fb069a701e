package script_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// objects is a context of few bytes, each of which takes tens in a heap.
func objects(n int) json.RawMessage { return json.RawMessage("[" + strings.Repeat("{},", n) + "{}]") }

func TestAContextThatFillsTheHeap(t *testing.T) {
	t.Parallel()
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		s := sources{js: `return 1`, python: `def main(): return 1`}.on(rt)
		s.Context = objects(1_500_000)
		wantError(t, run(t, newRunner(t, policy.Policy{Limits: policy.Limits{Memory: 64 * policy.MiB}}), s), hutch.MemoryLimit, 137, "64MiB")
	})
}

// The embedded runtime meets its own limit before the sandbox's, and has no request yet to answer.
func TestAContextThatFillsTheEmbeddedHeap(t *testing.T) {
	t.Parallel()
	pol := policy.Policy{Limits: policy.Limits{Memory: 32 * policy.MiB}}
	text := strings.Repeat("x", 9<<20)
	for name, s := range map[string]script.Script{
		"as its chunks come": {Context: text},
		"as it is parsed":    {Context: objects(200_000)},
		"as it is decoded":   {Context: script.Bytes(text[:2<<20])},
		"in code mode":       {Context: objects(200_000), CodeMode: &script.CodeMode{}},
	} {
		t.Run(name, func(t *testing.T) {
			s.Source = "return 1"
			wantError(t, run(t, newRunner(t, pol), s), hutch.MemoryLimit, 137, "32MiB")
		})
	}
	t.Run("from the pool", func(t *testing.T) {
		s := script.Script{Source: "return 1", Context: objects(200_000)}
		wantError(t, runWarm(t, newRunner(t, pol, hutch.WithPool(1)), s), hutch.MemoryLimit, 137, "32MiB")
	})
}
