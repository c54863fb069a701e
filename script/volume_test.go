//go:build !race

// These tests are about sizes, and would take the race detector a minute.

package script_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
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
