"""Each method once, in both twins. sdk/conformance has what they mean."""

import asyncio
import inspect
import json
import socket
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import hutch
from hutch._link.runtime import awaited

from . import support
from .support import FOREVER, PATIENCE

MCP_SERVER = """
import json, sys
tool = {"name": "ping", "inputSchema": {"type": "object"}}
for line in sys.stdin:
    asked = json.loads(line)
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
              "serverInfo": {"name": "s", "version": "1"}, "tools": [tool],
              "content": [{"type": "text", "text": "pong"}]}
    if "id" in asked:
        known = asked["method"] in ("initialize", "tools/list", "tools/call")
        answer = {"result": result} if known else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""

ECHO_SERVER = """
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
peer = server.accept()[0]
peer.sendall(peer.makefile("rb").read().upper())
"""


class Pages(BaseHTTPRequestHandler):
    """Lists two pages, which a real hutchd would need hundreds of jobs for."""

    def do_GET(self) -> None:
        page = {"items": [{"id": "b"}]} if "more" in self.path else {"items": [{"id": "a"}], "next": "more"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_: Any) -> None:
        pass


class Blocking(support.Case):
    async def test_run(self) -> None:
        h = await self.open(policy=lambda tenant: {"env": {"set": {"WHO": tenant}}})
        result = await awaited(h.run(["sh", "-c", "echo $WHO $A; cat; exit 3"], tenant="t", env={"A": "a"}, stdin="in"))
        self.assertEqual((result.stdout, result.exit_code, result.error), ("t a\nin", 3, None))
        self.assertTrue(h.version)
        policy = await awaited(h.load_policy(base="roomy", policy={"limits": {"time": "3s"}}))
        self.assertEqual(policy["limits"]["time"], "3s")

    async def test_misuse(self) -> None:
        h = await self.open()
        mistakes: dict[str, Callable[[], object]] = {
            "did you mean narrow": lambda: h.run(["true"], narow=None),
            "tme": lambda: h.run(["true"], narrow={"limits": {"tme": "1s"}}),
            "no shell reads it": lambda: h.run("echo hi"),
            "stdout must be": lambda: h.run(["true"], stdout=1),
            "ceiling needs tools": lambda: h.script(source="", ceiling="read"),
            "tools must be": lambda: h.script(source="", tools={"get": print}),
            "context['a']": lambda: h.script(source="", context={"a": {1}}),
            "grant must be": lambda: h.plugin("p", grant="notes"),
            "did you mean capability": lambda: h.plugin("p", api={"a": {"call": print, "capabilty": "b"}}),
        }
        for words, call in mistakes.items():
            with self.subTest(words), self.fails("invalid", words):
                await awaited(call())
        self.assertTrue((await awaited(h.run(["true"]))).ok)
        await awaited(h.close())
        with self.fails("closed"):
            await awaited(h.run(["true"]))

    async def test_cancel_by_event(self) -> None:
        h = await self.open()
        cancel = threading.Event()
        result = await awaited(h.run(FOREVER, stdout=lambda _: cancel.set(), cancel=cancel))
        self.assertEqual((result.error.code, result.kill_verified), ("canceled", True))
        result = await awaited(h.script(source="return 1", cancel=cancel))
        self.assertEqual((result.error.code, result.value), ("canceled", None))
        cancel.clear()
        process = await awaited(h.spawn(FOREVER, cancel=cancel))
        cancel.set()
        self.assertEqual((await awaited(process.wait(PATIENCE))).error.code, "canceled")

    async def test_session_and_dial(self) -> None:
        h = await self.open()
        session = await awaited(h.session())
        self.assertTrue(session.report.platform)
        self.assertEqual((await awaited(session.run(["echo", "hi"]))).stdout, "hi\n")
        server = await awaited(session.spawn(["python3", "-c", ECHO_SERVER]))
        port = int(await awaited(server.stdout.readline()))
        with await awaited(session.dial(port)) as peer, peer.makefile("rb") as answer:
            peer.settimeout(PATIENCE)
            peer.sendall(b"abc")
            peer.shutdown(socket.SHUT_WR)
            self.assertEqual(answer.read(), b"ABC")
        await awaited(server.wait())
        with self.assertRaises(hutch.HutchError):
            await awaited(session.dial(port))
        await awaited(session.close())
        with self.fails("closed", "session"):
            await awaited(session.run(["true"]))

    async def test_compile_and_templates(self) -> None:
        h = await self.open()
        compiled, _ = await awaited(h.compile(source="return context"))
        value = [b"\0\xff", "é" * 700_000]  # in chunks, both ways
        self.assertEqual((await awaited(h.script(compiled=compiled, context=value))).value, value)
        await awaited(compiled.close())
        compiled, result = await awaited(h.compile(source="return ("))
        self.assertEqual((compiled, result.error.code), (None, "script_error"))
        self.assertEqual(await awaited(h.render("{{ a | upper }}", {"a": "b"})), "B")
        schema = {"properties": {"key": {"x-secret": True}}}
        applied = await awaited(h.apply_templates(schema, {"key": "${{ secrets.K }}"}, secrets={"K": "v"}))
        self.assertEqual(applied, {"key": "v"})

    async def test_toolsets(self) -> None:
        h = await self.open()
        servers = await awaited(h.mcp(servers=[{"name": "s", "command": sys.executable, "args": ["-c", MCP_SERVER]}]))
        tools = [servers, {"kv": {"get": lambda: 1}}]
        result = await awaited(h.script(source="return [await s.ping(), await kv.get()]", tools=tools))
        self.assertEqual(result.value, ["pong", 1], result.error)
        await awaited(servers.close())
        other = await self.open()
        with self.fails("invalid", "another hutch"):
            await awaited(other.declarations(servers))

    async def test_plugin(self) -> None:
        h = await self.open()
        hooks = "async go(api, name) { api.logInfo('in'); return api[name](api.context) }"
        folder = self.plugin_folder(hooks, '{"notes": true}')

        def refuse(_: object) -> None:
            raise hutch.PluginError("MINE", "no")

        api = {
            "who": lambda context: [context, hutch.current_call().hook, hutch.current_call().tenant],
            "notes": hutch.Method(capability="notes", call=print),
            "none": lambda: 0,
            "later": {},
        }
        logs: list[hutch.PluginLog] = []
        events: list[hutch.PluginEvent] = []
        plugin = await awaited(
            h.plugin(folder, api=api, tenant="t", grant=[], on_log=logs.append, on_event=events.append)
        )
        self.assertEqual(await awaited(plugin.call("go", "who", context=b"c")), [b"c", "go", "t"])
        self.assertEqual([log.text for log in logs], ["in"])
        for name, code in {"notes": "POLICY", "none": "INVALID", "later": "MINE"}.items():
            with self.fails(code, kind=hutch.PluginError):
                await awaited(plugin.call("go", name, api={"later": refuse}))
        await awaited(plugin.stop())
        self.assertEqual((plugin.id, (await awaited(plugin.status())).state), ("p", "idle"))
        self.assertEqual((await awaited(plugin.reload())).hooks, ["go"])
        await awaited(plugin.close())
        self.assertEqual((events[0].kind, events[-1].kind), ("loaded", "unloaded"))
        self.assertEqual((await awaited(h.plugin_manifest(folder))).permissions, {"notes": True})
        self.assertIn("later(", await awaited(h.plugin_declarations(api=api)))

    async def test_lists_have_every_page(self) -> None:
        h = await self.open()
        with HTTPServer(("127.0.0.1", 0), Pages) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            try:
                jobs = h.jobs(url=f"http://127.0.0.1:{server.server_port}", token="t")
                for items in (jobs.list(), jobs.machines.list()):
                    found = list(items) if self.opener is hutch.open else [item async for item in items]
                    self.assertEqual([item.id for item in found], ["a", "b"])
            finally:
                server.shutdown()


class Async(Blocking):
    opener = staticmethod(hutch.open_async)

    async def test_opening_is_a_coroutine_and_a_context(self) -> None:
        async with await asyncio.create_task(hutch.open_async()) as h, h.session() as session:
            self.assertTrue((await session.run(["true"])).ok)
        self.assertIsNone(h.pid)

    def test_the_twins_have_the_same_methods(self) -> None:
        def methods(name: str) -> dict[str, list[str]]:
            members = inspect.getmembers(getattr(hutch, name), inspect.isfunction)
            public = {name: member for name, member in members if name[0] != "_" and name != "aclose"}
            return {name: list(inspect.signature(member).parameters) for name, member in public.items()}

        for name in ("Hutch", "Session", "Process", "Plugin", "Compiled", "Toolset", "Jobs", "Machines"):
            self.assertEqual(methods(name), methods("Async" + name))
