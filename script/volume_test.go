//go:build !race

// These tests are about sizes, and would take the race detector a minute.

package script_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func TestLargeSourcesDoNotCountAsOutput(t *testing.T) {
	t.Parallel()
	each(t, []guest.Runtime{guest.Node}, func(t *testing.T, rt guest.Runtime) {
		s := sources{js: `for (const name of ["a", "b", "c"]) await import(name); return 1`}.on(rt)
		padding := "export {} //" + strings.Repeat(`"`, 150_000)
		s.Modules = map[string]string{"a": padding, "b": padding, "c": padding}
		wantValue(t, run(t, newRunner(t, policy.Policy{Limits: policy.Limits{Output: 100}}), s), "1")
	})
}

func TestEmbeddedFetchStreamsMoreThanItsMemory(t *testing.T) {
	t.Parallel()
	const size = 256 << 20
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			n, _ := io.Copy(io.Discard, r.Body)
			_, _ = fmt.Fprint(w, n)
			return
		}
		block := make([]byte, 1<<20)
		for range size / len(block) {
			_, _ = w.Write(block)
		}
	}))
	t.Cleanup(server.Close)
	pol := allowing(localhost(server))
	pol.Limits.Memory = size / 4
	wantValue(t, run(t, newRunner(t, pol), script.Script{
		Source: `const { body } = await fetch(context); return (await fetch(context, { method: "PUT", body })).json()`, Context: server.URL,
	}), strconv.Itoa(size))
}

func TestTheCompilerIsHeldToTheScriptsLimits(t *testing.T) {
	t.Parallel()
	const depth = 1_000_000
	source := "return " + strings.Repeat("[", depth) + strings.Repeat("]", depth)
	each(t, []guest.Runtime{guest.Embedded, guest.Node}, func(t *testing.T, rt guest.Runtime) {
		res := run(t, newRunner(t, policy.Policy{Limits: policy.Limits{Memory: 96 * policy.MiB}}), sources{js: source}.on(rt))
		wantError(t, res, hutch.MemoryLimit, 137, "raise limits.memory")
	})
}

func TestWhatIsTooLargeIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	const together = "together larger than 64MiB as JSON; pass less"
	runner, huge, never := newRunner(t, policy.Default()), strings.Repeat("x", 70<<20), testenv.NeverEncoded(t)
	modules := map[string]string{}
	for i := range 9 {
		modules["m"+strconv.Itoa(i)] = huge[:8<<20]
	}
	for name, c := range map[string]struct {
		script.Script
		message string
	}{
		"a context":          {script.Script{Context: []any{never, huge}}, together},
		"one in a struct":    {script.Script{Context: &struct{ A, B any }{never, huge}}, together},
		"one of escapes":     {script.Script{Context: []any{never, strings.Repeat("\x00", 11<<20)}}, together},
		"one of bytes":       {script.Script{Context: []any{never, make(script.Bytes, 49<<20)}}, together},
		"one with a source":  {script.Script{Context: []any{never, huge[:60<<20]}, Source: huge[:5<<20]}, together},
		"one that is opaque": {script.Script{Context: opaque(huge)}, together},
		"modules":            {script.Script{Context: never, Modules: modules}, together},
		"a source":           {script.Script{Context: never, Source: huge}, "the script has 73400320 bytes"},
		"a module":           {script.Script{Context: never, Modules: map[string]string{"m": huge}}, "a helper module has 73400320 bytes"},
		"a variable":         {script.Script{Context: never, Env: []string{"A=" + huge[:1<<20]}}, `"A" is longer than 131071 bytes`},
	} {
		res := run(t, runner, c.Script)
		wantError(t, res, hutch.SpawnFailed, 125, c.message)
		if len(res.Sandbox.Mechanisms) > 0 {
			t.Errorf("a sandbox was built for %s", name)
		}
	}
}

// opaque is text whose size is known only once it has been encoded.
type opaque string

func (o opaque) MarshalText() ([]byte, error) { return []byte(o), nil }

func TestAContextThatJustFitsArrives(t *testing.T) {
	t.Parallel()
	const size = 64<<20 - 4096
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s := script.Script{Language: script.Shell, Source: "wc -c", Context: strings.Repeat("x", size)}
	res := run(t, newRunner(t, policy.Policy{Limits: policy.Limits{Memory: 2 * policy.GiB}}), s)
	if got, _ := strconv.Atoi(strings.TrimSpace(res.Stdout)); !res.OK || got < size {
		t.Errorf("the script read %q bytes: %v", res.Stdout, res.Error)
	}
}

func TestAToolsLargeResultIsNotEncoded(t *testing.T) {
	t.Parallel()
	large := tool("large", func(context.Context, json.RawMessage) (any, error) {
		return []any{testenv.NeverEncoded(t), strings.Repeat("x", 17<<20)}, nil
	})
	s := sources{js: "return await code(t.large())"}.in(script.CodeMode{Tools: []script.Tool{large}}, guest.Embedded)
	wantValue(t, run(t, newRunner(t, policy.Default()), s), `"result_too_large"`)
}
