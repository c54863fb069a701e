//go:build unix

package guest_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var each = guesttest.Each[guest.Runtime]

func wantKind(t *testing.T, err error, kind wire.Kind, code string) {
	t.Helper()
	if e, ok := errors.AsType[*guest.Error](err); !ok || e.Kind != kind || e.Code() != code {
		t.Errorf("got %#v, want kind %s and code %s", err, kind, code)
	}
}

// Package script runs the whole table, in a sandbox. Here a case of each ending shows that a guest exits by itself.
func TestScripts(t *testing.T) {
	each(t, guesttest.Runtimes, func(t *testing.T, rt guest.Runtime) {
		seen := map[bool]bool{}
		for _, c := range guesttest.Cases(rt) {
			fails := c.Kind != ""
			if seen[fails] && !guesttest.Every() {
				continue
			}
			seen[fails] = true
			t.Run(c.Name, func(t *testing.T) {
				req := c.Request(t)
				c.Check(t, req, boot(t, rt, testMemory, guest.Config{}).run(t, req))
			})
		}
	})
}

func TestAnIdleGuestExitsWithItsHost(t *testing.T) {
	each(t, guesttest.Runtimes, func(t *testing.T, rt guest.Runtime) {
		g := boot(t, rt, 0, guest.Config{})
		g.Close()
		<-g.Done()
		if state := g.process.cmd.ProcessState; !state.Success() {
			t.Errorf("%v\n%s", state, &g.process.stderr)
		}
	})
}

func TestOutputSurvivesAKill(t *testing.T) {
	const size = 1_000_000 // far more than a pipe holds
	native := `console.log("x".repeat(1e6)); process.kill(process.pid, "SIGKILL")`
	sources := map[guest.Runtime]string{
		guest.Node: native, guest.Bun: native, guest.Deno: native,
		guest.Python: `import os; print("x" * 1000000); os.kill(os.getpid(), 9)`,
	}
	each(t, []guest.Runtime{guest.Node, guest.Bun, guest.Deno, guest.Python}, func(t *testing.T, rt guest.Runtime) {
		got := boot(t, rt, testMemory, guest.Config{}).run(t, guest.Request{Source: sources[rt]})
		wantKind(t, got.Err, wire.KindExit, "no_result")
		if len(got.Stdout) != size+1 {
			t.Errorf("got %d bytes of output, want %d", len(got.Stdout), size+1)
		}
	})
}

// Bun has no heap limit: there a memory hog is the host's to kill.
func TestHeapExhaustion(t *testing.T) {
	const hog = `const all = []; try { for (let i = 0; i < 3000; i++) all.push(new Array(1e4).fill(i + 0.5)) } catch {} return all.length`
	each(t, []guest.Runtime{guest.Embedded, guest.Node, guest.Deno}, func(t *testing.T, rt guest.Runtime) {
		got := boot(t, rt, 64<<20, guest.Config{}).run(t, guest.Request{Source: hog})
		if rt == guest.Embedded {
			wantKind(t, got.Err, wire.KindMemory, "memory_limit")
			return
		}
		wantKind(t, got.Err, wire.KindExit, "no_result")
		if !guest.HeapAborted([]byte(got.Stderr)) {
			t.Errorf("no sign of it in stderr:\n%s", got.Stderr)
		}
	})
}

func TestAValueOverTheLimit(t *testing.T) {
	g := boot(t, guest.Embedded, testMemory, guest.Config{Limits: bridge.Limits{Message: 1 << 20}})
	wantKind(t, g.run(t, guest.Request{Source: `return "x".repeat(2e6)`}).Err, wire.KindTooLarge, "output_limit")
}

func TestTheCompilerStartsOnlyWhenNeeded(t *testing.T) {
	for source, want := range map[string]int32{
		`return 1`:         0,
		`export default 1`: 1,
		`for (const name of ["node:os", "node:path"]) await import(name)`: 1,
	} {
		g := boot(t, guest.Node, testMemory, guest.Config{})
		if got := g.run(t, guest.Request{Source: source}); got.Err != nil || g.compilers.Load() != want {
			t.Errorf("%s: %v, with %d compilers; want %d", source, got.Err, g.compilers.Load(), want)
		}
	}
}

func TestACompilerThatDoesNotStartIsTheHostsError(t *testing.T) {
	refused := errors.New("no sandbox")
	g := boot(t, guest.Node, testMemory, guest.Config{
		StartCompiler: func(context.Context) (io.ReadWriteCloser, error) { return nil, refused },
	})
	if got := g.run(t, guest.Request{Source: `export default 1`}); !errors.Is(got.Err, refused) {
		t.Errorf("got %v, want %v", got.Err, refused)
	}
}

func TestShellSourceAndSecretsAreNotInArgv(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this host lacks /proc")
	}
	got := boot(t, guest.Shell, 0, guest.Config{}).run(t, guest.Request{
		Source: "cat /proc/$$/cmdline /proc/$PPID/cmdline # private", Env: map[string]string{"TOKEN": "private"},
	})
	if got.Err != nil || !strings.Contains(got.Stdout, "/bin/sh") || strings.Contains(got.Stdout, "private") {
		t.Errorf("got %q, %v", got.Stdout, got.Err)
	}
}

// BenchmarkRun reports, for a trivial script, the whole life of a guest, and the
// part of it from the request to the answer.
func BenchmarkRun(b *testing.B) {
	for _, bench := range []struct {
		name    string
		runtime guest.Runtime
		source  string
	}{
		{"embedded", guest.Embedded, "return 1"},
		{"embedded-module", guest.Embedded, "export default 1"},
		{"embedded-typescript", guest.Embedded, "return 1 as number"},
		{"node", guest.Node, "return 1"},
		{"node-typescript", guest.Node, "return 1 as number"},
		{"bun", guest.Bun, "return 1"},
		{"deno", guest.Deno, "return 1"},
		{"python", guest.Python, "def main(c): return 1"},
		{"shell", guest.Shell, "true"},
	} {
		b.Run(bench.name, func(b *testing.B) {
			var answering, pss float64
			for b.Loop() {
				g := boot(b, bench.runtime, testMemory, guest.Config{})
				b.StopTimer()
				pss += testenv.ProportionalMiB([]int{g.process.cmd.Process.Pid})
				b.StartTimer()
				before := b.Elapsed()
				if _, err := g.Run(b.Context(), guest.Request{Source: bench.source}); err != nil {
					b.Fatal(err)
				}
				answering += (b.Elapsed() - before).Seconds() * 1000
				g.Close()
			}
			b.ReportMetric(answering/float64(b.N), "ms/answer")
			b.ReportMetric(pss/float64(b.N), "MiB-PSS")
		})
	}
}
