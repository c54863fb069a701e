//go:build unix

package guest_test

import (
	"context"
	"slices"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// TestDroppedWork shows what a JavaScript guest says was pending when its script gave a value.
func TestDroppedWork(t *testing.T) {
	const later = `setTimeout(() => {}, 1e6); `
	onlyNode := []guest.Runtime{guest.Node}
	cases := []struct {
		name, source, want string
		only               []guest.Runtime
	}{
		{
			name: "nothing",
			source: `setInterval(() => {}, 1e6); setTimeout(() => {}, 1e6).unref(); clearTimeout(+setTimeout(() => {}, 1e6))
				for (let i = 0; i < 100; i++) clearTimeout(setTimeout(() => {}, 1e6))
				await new Promise((resolve) => setTimeout(resolve)); await tools.t.quick(); await echo({ signal: AbortSignal.timeout(1e6) })
				const aborted = new AbortController(), failed = get("/silent", aborted).catch(() => {}); aborted.abort(); await failed
				globalThis.unread = await get("/held")`,
		},
		{
			name: "each kind", want: "2 timers, 1 fetch and 3 tool calls",
			source: later + `sleep(1e6); get("/silent"); [1, 2, 3].forEach(async () => { await tools.t.slow() })`,
		},
		{name: "a body being read", source: `(await get("/held")).text(); await echo()`, want: "1 fetch"},
		{name: "a promise of a timer", only: notBun, source: `require("node:timers/promises").setTimeout(1e6)`, want: "1 timer"},
		{
			name: "a program and a request", only: onlyNode, want: "2 I/O operations",
			source: `require("node:child_process").spawn("cat"); require("node:http").get(url + "/silent")`,
		},
		{
			name: "I/O that is done", only: onlyNode,
			source: `const { promisify } = require("node:util"), http = require("node:http")
				await promisify(require("node:child_process").exec)("true"); await require("node:fs/promises").readFile(process.execPath + "x").catch(() => {})
				await new Promise((resolve) => http.get(url, (res) => res.resume().on("end", resolve)))
				await new Promise((resolve) => http.get(url + "/held", resolve))`,
		},
	}
	tools := wire.Tools{Namespaces: []wire.Namespace{{Name: "t", Tools: []string{"quick", "slow"}}}, MaxArguments: 100, Window: 2, Sleeps: 2}
	serve := func(ctx context.Context, req bridge.Request) (any, error) {
		if string(req.Params) != `["t","quick",{}]` {
			<-ctx.Done()
		}
		return nil, nil
	}
	each(t, []guest.Runtime{guest.Embedded, guest.Node, guest.Bun, guest.Deno}, func(t *testing.T, rt guest.Runtime) {
		for _, c := range cases {
			if c.only != nil && !slices.Contains(c.only, rt) {
				continue
			}
			t.Run(c.name, func(t *testing.T) {
				req := guest.Request{Source: fetchPrelude + c.source + "\nreturn 1", Context: []byte(fetchServers(t)), Tools: &tools}
				got := boot(t, rt, testMemory, guest.Config{Handler: serve}).run(t, req)
				if got.Err != nil || got.Result.Dropped != c.want {
					t.Errorf("got %v, and dropped %q; want %q\n%s", got.Err, got.Result.Dropped, c.want, got.Stderr)
				}
			})
		}
	})
}
