package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/mcp"
)

func TestModelSeesChangedTools(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		upstream := emptyServer()
		offer(upstream, "goes", script.Read)
		offer(upstream, "grows", script.Read)
		client, warnings, told := connect(t, listen(t, handlerFor(upstream, nil))), make(chan string, 10), make(chan bool, 10)
		mode := &script.CodeMode{
			Tools: []script.Tool{constant("test", "own", "", script.Read)}, Budget: script.Budget{PerTool: map[string]int{"test.goes": 0}},
		}
		service := mcp.Service{Script: script.Script{CodeMode: mode}, Client: client, Ask: script.Write, Warn: func(w string) { warnings <- w }}
		m := serveTo(t.Context(), t, service, version, &sdk.ClientOptions{
			ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { told <- true },
		})
		mentions(t, m.run("await test.grows(); await test.goes()"), "tool_limit", "!have changed")
		mentions(t, m.described(), "test (3)", `"destructiveHint":false`)

		upstream.RemoveTools("goes")
		offer(upstream, "grows", script.Destructive)
		for _, name := range []string{"own", "new", "newer"} {
			offer(upstream, name, script.Read)
		}
		comesToOffer(t, client, "grows:destructive new:read newer:read own:read")
		testenv.Eventually(t, "a notification", func() bool { return len(told) > 0 && strings.Contains(m.described(), "test (4)") })
		// The two tools are described anew one after the other.
		testenv.Eventually(t, "the hint on run_code", func() bool { return strings.Contains(m.described(), `"destructiveHint":true`) })
		mentions(t, <-warnings, `left out the tool "own"`)
		found, _ := m.ask("search_tools", "query", "")
		mentions(t, found, "newer(", "!goes(")
		mentions(t, m.run("return [await test.new(), await test.own(), await test.grows().catch(e => e.code)]"),
			`["new",1,"denied"]`, "new: test.new, test.newer; changed: test.grows; gone: test.goes")
		mentions(t, m.run("return 1"), "!have changed")

		offer(upstream, "goes", script.Read)
		comesToOffer(t, client, "goes:read grows:destructive new:read newer:read own:read")
		mentions(t, m.run("await test.goes()"), "tool_limit")
	})
}

func TestProgress(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		upstream := emptyServer()
		upstream.AddTool(&sdk.Tool{Name: "work", InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				token := req.Params.GetProgressToken()
				for step := 1.0; step <= 2 && token != nil; step++ {
					_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: step, Total: 2, Message: "with hunter2-key"})
				}
				return text("%t", token != nil), nil
			})
		server := listen(t, handlerFor(upstream, nil))
		server.Headers = map[string]string{"X-Key": "hunter2-key"}
		heard := make(chan string, 10)
		m := serveTo(t.Context(), t, mcp.Service{Script: script.Script{CodeMode: &script.CodeMode{}}, Client: connect(t, server)}, version, &sdk.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
				heard <- fmt.Sprintf("%v %v %s", req.Params.ProgressToken, req.Params.Progress, req.Params.Message)
			},
		})
		mentions(t, m.run("return await test.work()"), `"value":"false"`)
		_, err := m.CallTool(t.Context(), &sdk.CallToolParams{
			Meta: sdk.Meta{"progressToken": "mine"}, Name: "run_code", Arguments: map[string]string{"code": "await test.work(); await test.work()"},
		})
		testenv.Check(t, err)
		want := []string{
			"mine 1 test.work: 1 of 2: with [redacted]", "mine 2 test.work: 2 of 2: with [redacted]", "mine 3 call 1, test.work: done",
			"mine 4 test.work: 1 of 2: with [redacted]", "mine 5 test.work: 2 of 2: with [redacted]", "mine 6 call 2, test.work: done",
		}
		testenv.Eventually(t, "all steps", func() bool { return len(heard) >= len(want) })
		for _, step := range want {
			if got := <-heard; got != step {
				t.Errorf("got %q, want %q", got, step)
			}
		}
	})
}

func TestAnswersAreCut(t *testing.T) {
	t.Parallel()
	const limit = 4 << 10
	tools := []script.Tool{constant("test", "wordy", strings.Repeat("ö ", 5000), script.Read)}
	m := serveTo(t.Context(), t, mcp.Service{Script: script.Script{CodeMode: &script.CodeMode{Tools: tools}}, MaxAnswer: limit}, newest, nil)
	const everything = `for (let i = 0; i < 3; i++) console.log("\0".repeat(3000));
		for (let i = 0; i < 5; i++) await test.wordy({["\0".repeat(2000)]: 1}).catch(() => {}); sleep(9000);`
	for code, want := range map[string][]string{
		`return "x".repeat(4000)`:                                               {`"value":"xxx`, "!notes"},
		`console.log("kept"); return "😀".repeat(1e5)`:                           {`"valueStart":"😀`, `"console":"kept\n"`, "has 400002 bytes", "Service.MaxAnswer", `!"value"`},
		`return Array(1000).fill({a: '"\n'})`:                                   {`"valueStart":"[{\"a\":`, `"ok":true`},
		`for (let i = 0; i < 99; i++) console.log(i, "=".repeat(99)); return 7`: {`"value":7`, `"0 ==`, `\n98 ==`, "console was cut"},
		`throw new Error("e".repeat(1e5))`:                                      {`"script_error"`, "error was cut"},
		everything + `return "\0".repeat(9000)`:                                 {"value was cut", "console was cut", "trace leaves out"},
		everything + `throw Object.assign(new Error("\0".repeat(9000)), {name: "\0".repeat(999), code: "\0".repeat(999)})`: {"error was cut"},
	} {
		got := m.run(code)
		mentions(t, got, want...)
		if len(got) > limit || !json.Valid([]byte(got)) || strings.ContainsRune(got, '\ufffd') {
			t.Errorf("%s gave %d bytes:\n%s", code, len(got), got)
		}
	}
	found, _ := m.ask("search_tools", "query", "")
	if mentions(t, found, "This was cut"); len(found) > limit {
		t.Errorf("the search gave %d bytes", len(found))
	}
}

func TestDescriptionIsTrue(t *testing.T) {
	t.Parallel()
	m := serve(t.Context(), t, script.CodeMode{Tools: []script.Tool{constant("test", "one", "", script.Read)}})
	mentions(t, m.described(), "QuickJS", "at most 40 calls, 1m in all, 1m of CPU, 10s in one sleep, 256MiB of memory, and 200 console lines of 2000 characters",
		"may have 32KiB as JSON, and its result 16MiB", "nobody is asked", "cut to 64KiB", "WebAssembly, eval or imports.")
	mentions(t, m.run(`
		[Intl, URL, TextEncoder, TextDecoder, Buffer, atob, btoa, crypto.subtle.digest, structuredClone, setTimeout];
		const fail = async f => { try { await f() } catch (e) { console.log(e.message) } };
		for (const f of [() => fetch, () => process, () => WebAssembly, () => eval("1"), () => import("path"), () => sleep(1e6), () => test.one({a: "x".repeat(4e4)})]) await fail(f);
		for (let i = 0; i < 300; i++) console.log();
		for (;;) await test.one()`),
		"'fetch' is not defined", "'process' is not defined", "'WebAssembly' is not defined", "eval and Function are off", "cannot import",
		"at most 10s", "larger than 32KiB", "200 lines of 2000 characters", "more than 40 calls")

	mode := &script.CodeMode{AllowEval: true, Budget: script.Budget{Calls: policy.Unlimited, Time: policy.Unlimited, CPU: time.Second, Arguments: policy.Unlimited}}
	other := mcp.Service{Script: script.Script{CodeMode: mode, Runtime: script.Deno, Modules: map[string]string{"sdk": ""}}, Ask: script.Read}
	m = serveTo(t.Context(), t, other, newest, nil)
	mentions(t, m.described(), "Deno", "!QuickJS", "1000000 calls, 1s of CPU", "may have 16MiB", "WebAssembly or imports other than sdk", "must approve")
	listed, err := serveTo(t.Context(), t, mcp.Service{Script: script.Script{CodeMode: &script.CodeMode{}}, Ask: script.Read}, newest, nil).ListTools(t.Context(), nil)
	if err != nil || len(listed.Tools) != 2 || slices.ContainsFunc(listed.Tools, func(tool *sdk.Tool) bool { return len(tool.Description) > 2000 }) {
		t.Errorf("want two tools with descriptions of at most 2000 bytes, and got %v, %v", listed, err)
	}
}

func TestServiceIsChecked(t *testing.T) {
	base := script.Script{CodeMode: &script.CodeMode{}}
	capped := script.Script{CodeMode: &script.CodeMode{Budget: script.Budget{PerTool: map[string]int{"a.b": 0}}}}
	for want, service := range map[string]mcp.Service{
		"choose read": {Script: base, Ask: "all"}, "from 4KiB": {Script: base, MaxAnswer: 10}, "no such tool": {Script: capped},
		"Journal nil": {Script: script.Script{CodeMode: base.CodeMode, Journal: script.JournalFile("unused")}},
	} {
		mentions(t, service.Serve(t.Context(), nil, nil), want)
	}
	mentions(t, mcp.Serve(t.Context(), nil, script.Script{}, nil, nil), "needs a script with a CodeMode")
}
