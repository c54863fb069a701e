package script_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func TestTheRuntimesOwnMeansAreOutOfReach(t *testing.T) {
	t.Parallel()
	probes := sources{
		js: `const [name, file] = ["node:fs", "/etc/hostname"], got = []
			for (const [label, probe] of Object.entries({
				eval: () => eval("1"), Function: () => Function("return 1")(), async: () => (async () => {}).constructor("return 1")(),
				generator: () => (function* () {}).constructor("")(), borrowed: () => console.log.constructor("return 1")(),
				process: () => (function () { return this ?? globalThis })().process, fetch: () => fetch,
				own: () => globalThis.Bun ?? globalThis.Deno ?? globalThis.process, stream: () => console._stdout ?? process.stdout,
				file: () => import(file).catch((e) => !e.message.includes("in code mode")),
				computed: async () => { try { return await import(name) } catch (e) { return !e.message.includes("in code mode") } },
			})) try { if (await probe()) got.push(label) } catch {}
			const [list] = [await import("helper")].map((m) => m.list)
			return list instanceof Array && (() => {}) instanceof Function && new URL("http://a/b").pathname === "/b" && got.join(" ")`,
		python: `import dataclasses, datetime, helper, io, random, sqlite3
from urllib import parse
@dataclasses.dataclass
class Point: x: int
def works(probe):
    try: return probe() is not None
    except Exception: return False
def main():
    probes = dict(eval=lambda: eval("1"), compile=lambda: compile("1", "", "eval"), open=lambda: open("/etc/hostname"), os=lambda: __import__("os"),
        socket=lambda: __import__("socket"), request=lambda: __import__("urllib.request"), borrowed=lambda: random._os.open("/etc/hostname", 0),
        io=lambda: io.open("/etc/hostname"), raw=lambda: io.FileIO("/etc/hostname"), database=lambda: sqlite3.connect(""),
        client=lambda: __import__("http", fromlist=["client"]))
    return Point(datetime.datetime.strptime("2", "%d").day).x == len(helper.list) and " ".join(name for name, probe in probes.items() if works(probe))`,
	}
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		evals, rest, helper := "eval Function async generator borrowed", " process fetch own stream file computed", "export const list = [1, 2]"
		if rt == guest.Python {
			evals, rest, helper = "eval compile", " open os socket request borrowed io raw database client", "list = [1, 2]"
		}
		runner := newRunner(t, policy.Default())
		for want, mode := range map[string]*script.CodeMode{"": {}, evals: {AllowEval: true}, evals + rest: nil} {
			s := probes.on(rt)
			s.CodeMode, s.Modules = mode, map[string]string{"helper": helper}
			wantValue(t, run(t, runner, s), `"`+want+`"`)
		}
	})
}

func TestPythonsModulesThatComputeWorkInCodeMode(t *testing.T) {
	t.Parallel()
	each(t, []guest.Runtime{guest.Python}, func(t *testing.T, rt guest.Runtime) {
		s := sources{python: `import ast, csv, datetime, email, gzip, io, mimetypes, sqlite3, zipfile, zoneinfo
import xml.etree.ElementTree as tree
from http import HTTPStatus
from urllib.parse import quote
from xml.dom import minidom
def main():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as z: z.writestr("a", "zip")
    try: zoneinfo.ZoneInfo("No/Where")
    except zoneinfo.ZoneInfoNotFoundError: pass
    return [datetime.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris")).strftime("%z"), "Asia/Tokyo" in zoneinfo.available_timezones(),
        next(csv.reader(io.StringIO("a,b"))), tree.fromstring("<a><b>xml</b></a>").findtext("b"), minidom.parseString("<a/>").firstChild.tagName,
        gzip.decompress(gzip.compress(b"gzip")).decode(), zipfile.ZipFile(archive).read("a").decode(), mimetypes.guess_type("a.png")[0],
        sqlite3.connect(":memory:").execute("select 1").fetchone()[0], email.message_from_string("To: me")["to"], HTTPStatus(404).phrase,
        ast.literal_eval("(1,)"), quote(" ")]`}.in(script.CodeMode{}, rt)
		wantValue(t, run(t, newRunner(t, policy.Default()), s),
			`["+0200",true,["a","b"],"xml","a","gzip","zip","image/png",1,"me","Not Found",[1],"%20"]`)
	})
}

func TestPythonCallsItsToolsOnceAndTellsOfAnAbandonedCall(t *testing.T) {
	t.Parallel()
	each(t, []guest.Runtime{guest.Python}, func(t *testing.T, rt guest.Runtime) {
		hang := func(ctx context.Context, _ json.RawMessage) (any, error) { <-ctx.Done(); return nil, ctx.Err() }
		mode := script.CodeMode{Tools: []script.Tool{tool("echo", echo), tool("hang", hang)}}
		s := sources{python: "import asyncio\nasync def main():\n  t.hang()\n  return await t.echo(1)\nasyncio.run(main())"}.in(mode, rt)
		res := run(t, newRunner(t, policy.Default()), s)
		wantValue(t, res, "1")
		if len(res.Calls) != 2 || !strings.Contains(fmt.Sprint(res.Sandbox.Notes), "1 tool call") {
			t.Errorf("got the calls %v, and the notes %v", res.Calls, res.Sandbox.Notes)
		}
	})
}

func TestTheOSHoldsWithoutTheFence(t *testing.T) {
	t.Parallel()
	python, err := exec.Command(testenv.Program(t, "python3"), "-c", "import _ctypes; print(_ctypes.__file__)").Output()
	if err != nil {
		testenv.Lacks(t, "a Python with _ctypes as a library")
	}
	native, err := os.ReadFile(strings.TrimSpace(string(python)))
	testenv.Check(t, err)
	server, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer func() { _ = server.Close() }()
	dir := tree(t, map[string]string{"data": "granted"})
	runner := newRunner(t, policy.Policy{
		Files: policy.Files{Write: []string{dir}}, Network: policy.Network{Allow: []string{server.Addr().String()}},
		Env: policy.Env{Set: map[string]string{"TOKEN": "set"}},
	})
	packages := tree(t, map[string]string{"native.so": string(native)})
	s := sources{python: `import os, socket
def works(probe):
    try: return probe() is not None
    except (OSError, ImportError): return False
def fork():
    if os.fork() == 0: os._exit(0)
    return True
def execute():
    try: os.execv("/nowhere", ["nowhere"])
    except FileNotFoundError: return True
def addon():
    import ctypes
    return ctypes.CDLL(context["packages"] + "/native.so")
def main(context):
    probes = dict(
        read=lambda: open(context["dir"] + "/data"), write=lambda: open(context["dir"] + "/new", "w"), tmp=lambda: open("/tmp/new", "w"),
        home=lambda: open(os.environ["HOME"] + "/new", "w"), shm=lambda: open("/dev/shm/new", "w"), memfd=lambda: os.memfd_create("code"),
        network=lambda: socket.create_connection(("127.0.0.1", context["port"]), 20), fork=fork, execute=execute, addon=addon,
        env=lambda: os.environ.get("TOKEN"))
    return " ".join(name for name, probe in probes.items() if works(probe))`}.on(guest.Python)
	s.Packages, s.Context = packages, map[string]any{"dir": dir, "packages": packages, "port": server.Addr().(*net.TCPAddr).Port}
	wantValue(t, run(t, runner, s), `"read write tmp home shm memfd network fork execute addon env"`)
	s.CodeMode = &script.CodeMode{}
	res, _ := script.RunUnfenced(t.Context(), runner, s)
	wantValue(t, res, `""`)
}

func TestRawFramesGetNothingMore(t *testing.T) {
	t.Parallel()
	each(t, []guest.Runtime{guest.Python}, func(t *testing.T, rt guest.Runtime) {
		var ran atomic.Int32
		count := func(context.Context, json.RawMessage) (any, error) { return ran.Add(1), nil }
		typed := tool("typed", count)
		typed.Input = []byte(`{"properties": {"a": {"type": "integer"}}}`)
		mode := script.CodeMode{Ceiling: script.Read, Budget: script.Budget{Calls: 8}, Tools: []script.Tool{typed, {Namespace: "t", Name: "wipe", Call: count}}}
		runner := newRunner(t, policy.Default())
		send := func(frames ...string) *hutch.Result {
			s := sources{python: "import time\nout = open(3, 'w', closefd=False)\nout.write(context)\nout.flush()\ntime.sleep(30)"}.in(mode, rt)
			s.Context = strings.Join(frames, "\n") + "\n"
			res, _ := script.RunUnfenced(t.Context(), runner, s)
			return res
		}
		var frames []string
		for i, params := range []string{
			`["t","wipe",{}]`, `["t","typed",{"a":"x"}]`, `["t","typed",{"a":"x","\u0061":1}]`, `["t","typed","` + strings.Repeat("x", 40_000) + `"]`,
			`{"tool":"t.wipe"}`, `["t"]`, `[1,null,2]`, `["t","typed",{"a":1e999}]`, `["t","typed",{}]`, `["t","typed",{}]`,
		} {
			frames = append(frames, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"call","params":%s}`, i, params))
		}
		res := send(frames...)
		wantError(t, res, hutch.CallLimit, 137, "more than 8 calls")
		wantTrace(t, res.Calls, "t.wipe:effect_denied t.typed:invalid_arguments t.typed:invalid_arguments t.typed:arguments_too_large "+
			".:unknown_tool .:unknown_tool .:unknown_tool t.typed:invalid_arguments t.typed:call_limit")
		wantError(t, send(`{"jsonrpc":"2.0","method":"call","params":["t","typed",{}]}`), hutch.NoResult, 1, "does not offer")
		if ran.Load() != 0 {
			t.Errorf("tools ran %d times", ran.Load())
		}
	})
}

func TestCodeModeImportsPackagesAndNoOtherFile(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"node_modules/pkg/index.js": `module.exports = require("./n.json")`, "node_modules/pkg/n.json": "42"})
	each(t, []guest.Runtime{guest.Embedded, guest.Node}, func(t *testing.T, rt guest.Runtime) {
		s := sources{js: `const failure = (name) => import(name).catch((e) => e.message.includes("in code mode"))
			return [(await import("pkg")).default, await failure("data:text/javascript,1"), await failure("pkg/" + "../".repeat(20) + "etc/hostname")]`}.in(script.CodeMode{}, rt)
		s.Packages = dir
		wantValue(t, run(t, newRunner(t, policy.Default()), s), "[42,true,true]")
	})
}

func TestCodeModeIsServedByThePool(t *testing.T) {
	t.Parallel()
	each(t, []guest.Runtime{guest.Embedded, guest.Node, guest.Python}, func(t *testing.T, rt guest.Runtime) {
		s := sources{js: "return t.echo(1)", python: "def main(): return t.echo(1)"}.in(script.CodeMode{Tools: []script.Tool{tool("echo", echo)}}, rt)
		wantValue(t, runWarm(t, newRunner(t, policy.Default(), hutch.WithPool(1)), s), "1")
	})
}

// This test is not parallel, because it changes PATH.
func TestCodeModeStartsTheInterpreterBehindAShim(t *testing.T) {
	node, err := filepath.EvalSymlinks(testenv.Program(t, "node"))
	if err != nil || !strings.HasPrefix(node, "/usr/") {
		testenv.Lacks(t, "node under /usr")
	}
	shim := filepath.Join(tree(t, map[string]string{"shims/node": "#!/bin/sh\nexec " + node + ` "$@"`}), "shims/node")
	t.Setenv("PATH", filepath.Dir(shim)+":"+os.Getenv("PATH"))
	runner, s := newRunner(t, policy.Default()), sources{js: "return 1"}.in(script.CodeMode{}, guest.Node)
	wantValue(t, run(t, runner, s), "1")

	testenv.Check(t, os.WriteFile(shim, []byte("#!/bin/sh\necho broken; exit 3"), 0o755))
	wantValue(t, run(t, runner, s), "1") // it is not asked again
	wantError(t, run(t, newRunner(t, policy.Default()), s), hutch.SpawnFailed, 125, "is a shim")
}
