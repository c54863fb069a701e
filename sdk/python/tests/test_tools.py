"""The user's functions: their arguments, threads and ends."""

import asyncio
import contextvars
import datetime
import os
import threading
from functools import partial
from typing import Any
from unittest import mock

import hutch
from hutch._link.runtime import awaited

from . import support
from .support import PATIENCE, soon

WHO: contextvars.ContextVar[str] = contextvars.ContextVar("who")
TRY_EACH = """
const outcomes = [];
for (const [name, args] of context) outcomes.push(await t[name](args).catch((error) => error.code));
return outcomes"""


class Store:
    """A journal in memory, which notes what is done to it."""

    def __init__(self) -> None:
        self.text = ""
        self.steps: list[str] = []

    def open(self) -> "Store":
        self.steps.append("open")
        return self

    def read(self) -> str:
        return self.text

    def append(self, text: str) -> None:
        self.text += text

    async def close(self) -> None:
        self.steps.append("close")


class Blocking(support.Case):
    async def check(self, tools: dict[str, Any], cases: list[tuple[str, object, object]], **options: Any) -> None:
        """Calls tools by name, and compares each value or code."""
        h = await self.open()
        calls = [case[:2] for case in cases]
        result = await awaited(h.script(source=TRY_EACH, context=calls, tools={"t": tools}, **options))
        self.assertEqual(result.value, [case[2] for case in cases], result.error)

    async def test_arguments_and_failures(self) -> None:
        def throw(kind: str) -> None:
            errors = {"mine": hutch.ToolError("mine", "no"), "exit": SystemExit(), "type": TypeError("\udc80")}
            raise errors[kind]

        async def later(a: bytes) -> bytes:
            await asyncio.sleep(0)
            return a * 2

        await self.check(
            {"add": lambda a, b=1: a + b, "throw": throw, "set": lambda: {1}, "later": lambda a: later(a)},
            [
                ("add", {"a": 1}, 2),
                ("add", {}, "invalid_arguments"),
                ("add", {"a": 1, "c": 1}, "invalid_arguments"),
                ("add", [1], "invalid_arguments"),
                ("throw", {"kind": "mine"}, "mine"),
                ("throw", {"kind": "exit"}, "tool_error"),
                ("throw", {"kind": "type"}, "tool_error"),
                ("set", {}, "tool_error"),
                ("later", {"a": b"\xff"}, b"\xff\xff"),
            ],
        )

    async def test_private_parameters(self) -> None:
        def get(key: str = "", tenant: str = "mine") -> str:
            return tenant

        listed = hutch.tool(get, input={"type": "object", "properties": {"key": {}}})
        await self.check(
            {"bound": partial(get, tenant="mine"), "listed": listed, "marked": lambda _t="mine": _t, "open": get},
            [
                ("bound", {"tenant": "x"}, "invalid_arguments"),
                ("listed", {"tenant": "x"}, "invalid_arguments"),
                ("listed", {"key": "k"}, "mine"),
                ("marked", {"_t": "x"}, "invalid_arguments"),
                ("open", {"tenant": "x"}, "x"),
            ],
        )

    async def test_only_true_authorizes(self) -> None:
        answers = [True, 1, "allow", None]
        await self.check(
            {"get": lambda i: "ran"},
            [("get", {"i": i}, "denied" if i else "ran") for i in range(len(answers))],
            authorize=lambda call: answers[call.arguments["i"]],
        )

    async def test_pydantic(self) -> None:
        try:
            import pydantic
        except ImportError:
            if os.environ.get("CI") == "true":
                raise
            self.skipTest("needs pydantic")
        fields: dict[str, Any] = {
            "due": (datetime.date, pydantic.Field(alias="dueDay")),
            "data": (bytes, b""),
        }
        model = pydantic.create_model("Order", **fields)
        day = pydantic.create_model("Day", span=(datetime.timedelta, ...))

        def order(due: datetime.date, data: bytes, admin: bool = False) -> object:
            return [due.year, admin, model(dueDay=due, data=data), day(span=datetime.timedelta(days=1))]

        given = {"dueDay": "2031-05-04", "data": b"\xff"}
        await self.check(
            {"order": hutch.tool(order, input=model, output=model)},
            [
                ("order", given | {"admin": True}, [2031, False, given, {"span": "P1D"}]),
                ("order", {"dueDay": "soon"}, "invalid_arguments"),
            ],
        )

    async def test_decorator(self) -> None:
        class Notes:
            text = "milk"

            @hutch.tool(classify=lambda **arguments: arguments["effect"], max_calls=1)
            def read(self, effect: str) -> str:
                """Gives the note."""
                return self.text

        tools = {"read": Notes().read}
        self.assertEqual(tools["read"]("read"), "milk")
        self.assertIn("Gives the note.", await awaited((await self.open()).declarations({"t": tools})))
        outcomes = [("write", "effect_denied"), ("read", "milk"), ("read", "tool_limit")]
        await self.check(tools, [("read", {"effect": effect}, want) for effect, want in outcomes], ceiling="read")

    async def test_current_call(self) -> None:
        def look() -> object:
            call = hutch.current_call()
            with call.stop_clock():
                call.attach(b"png", "image/png")
            return [WHO.get(), call.tenant, call.ceiling]

        async def look_later() -> None:
            async with hutch.current_call().stop_clock():
                await hutch.current_call().attach_async(b"one too many", "image/png")

        WHO.set("me")
        images: list[hutch.Image] = []
        tools = {"look": hutch.tool(look, effect="read"), "later": hutch.tool(look_later, effect="read")}
        options = {"tenant": "t", "ceiling": "write", "on_image": images.append, "budget": {"images": 1}}
        await self.check(tools, [("look", {}, ["me", "t", "write"]), ("later", {}, "image_limit")], **options)
        self.assertEqual(images, [hutch.Image("image/png", b"png")])
        with self.fails("invalid"):
            hutch.current_call()

    async def test_blocking_tools_run_at_once_and_may_call_back(self) -> None:
        h = await self.open()
        meeting = threading.Barrier(4, timeout=PATIENCE)

        def meet() -> object:
            meeting.wait()
            return h.render("inner")

        source = "await t.quick(); return Promise.all([1, 2, 3, 4].map(() => t.meet()))"
        result = await awaited(h.script(source=source, tools={"t": {"quick": lambda: 0, "meet": meet}}))
        self.assertEqual(result.value, ["inner"] * 4, result.error)

    async def test_tools_that_hang_are_told_and_left_behind(self) -> None:
        h = await self.open()
        begun = threading.Barrier(3, timeout=PATIENCE)
        told, canceled, released = threading.Event(), threading.Event(), threading.Event()
        self.addCleanup(released.set)

        def hang() -> None:
            begun.wait()
            hutch.current_call().canceled.wait()
            told.set()
            released.wait()

        async def sleep() -> None:
            try:
                await asyncio.to_thread(begun.wait)
                await asyncio.Event().wait()
            finally:
                canceled.set()

        tools = {"t": {"hang": hang, "sleep": sleep, "begun": lambda: begun.wait()}}
        result = await awaited(h.script(source="t.hang(); t.sleep(); await t.begun(); return 1", tools=tools))
        self.assertEqual(result.value, 1)
        await soon(told)
        await soon(canceled)

    async def test_listeners_hear_all_in_order_and_nothing_is_kept(self) -> None:
        h = await self.open()
        heard = []

        async def trace(call: hutch.Call) -> None:
            await awaited(h.render("slow"))
            heard.append(call.seq)
            raise LookupError

        with self.assertLogs("hutch"):
            source = "for (let i = 0; i < 5; i++) await t.get(); return 1"
            result = await awaited(h.script(source=source, tools={"t": {"get": lambda: 0}}, trace=trace))
        self.assertEqual((result.value, heard), (1, [1, 2, 3, 4, 5]))
        connection = h._client._opening.connection
        self.assertEqual((connection.handlers, connection._answers), ({}, {}))
        support.until(lambda: not connection.invocations)

    async def test_journal_store(self) -> None:
        h = await self.open()
        store = Store()
        run = partial(h.script, source="return t.pay({a: context})", context=b"a", journal=store)
        run = partial(run, tools={"t": {"pay": lambda a: "paid"}}, authorize=lambda _: "suspend")
        (pending,) = (await awaited(run())).pending
        self.assertEqual(pending.arguments, {"a": b"a"})
        self.assertEqual((await awaited(run(decisions=[hutch.approve(pending.seq)]))).value, "paid")
        self.assertEqual(store.steps, ["open", "close"] * 2)


class Async(Blocking):
    opener = staticmethod(hutch.open_async)

    async def test_coroutines_run_on_the_callers_loop(self) -> None:
        loop = asyncio.get_running_loop()

        async def where() -> object:
            return [asyncio.get_running_loop() is loop, WHO.get()]

        WHO.set("me")
        await self.check({"where": where}, [("where", {}, [True, "me"])])

    @mock.patch("hutch._link.lending._PAUSE_SECONDS", 0.05)  # so that the loop reads even on a slow machine
    async def test_a_loop_that_reads_may_be_blocked_or_lose_the_sidecar(self) -> None:
        h = await self.open()

        async def step(then: str = "") -> None:
            if then == "block":
                hutch.current_call().attach(b"png", "image/png")  # only a thread can read the answer
            if then == "kill":
                h._client._opening.connection.child.kill()

        source = "for (let i = 0; i < 9; i++) await t.step(); await t.step({then: context}); return t.plain()"
        run = partial(h.script, source=source, tools={"t": {"step": step, "plain": threading.get_ident}})
        for then in ("", "block"):
            result = await run(context=then, on_image=lambda _: None)
            self.assertNotIn(result.value, (None, threading.get_ident()), result.error)
        with self.fails("lost", "signal 9" if os.name == "posix" else ""):
            await run(context="kill")

    async def test_a_journal_that_opens_after_a_cancel_is_closed(self) -> None:
        h = await self.open()
        asked, free = asyncio.Event(), asyncio.Event()
        store = Store()

        class Locked:
            async def open(self) -> Store:
                asked.set()
                await free.wait()
                return store

        task = asyncio.create_task(h.script(source="", tools={}, journal=Locked()))
        await asked.wait()
        task.cancel()
        await asyncio.wait([task])
        free.set()
        await asyncio.to_thread(support.until, lambda: store.steps == ["close"])
