"""Sources, sinks and spawned commands."""

import asyncio
import io
import os
import random
import signal
from collections.abc import AsyncIterator, Iterator

import hutch
from hutch._link.runtime import awaited

from . import support
from .support import FOREVER, unix_only

DATA = random.Random(1).randbytes(700_000)


class Blocking(support.Case):
    async def test_sources_and_sinks(self) -> None:
        h = await self.open()
        for source in (DATA, io.BytesIO(DATA), iter([b"", DATA[:9], b"", memoryview(DATA)[9:]])):
            sink = io.BytesIO()
            await awaited(h.run(["cat"], stdin=source, stdout=sink))
            self.assertTrue(sink.getvalue() == DATA, type(source))
        text = io.StringIO()
        await awaited(h.run(["cat"], stdin=io.StringIO("é" * 99_999), stdout=text))
        self.assertTrue(text.getvalue() == "é" * 99_999)

    async def test_a_stream_that_fails_ends_the_run(self) -> None:
        def source() -> Iterator[bytes]:
            yield b"a"
            raise LookupError

        h = await self.open(capacity={"live": 1, "queued": 0})
        with self.assertRaises(LookupError):
            await awaited(h.run(["cat"], stdin=source()))
        with self.assertRaises(ZeroDivisionError):
            await awaited(h.run(FOREVER, stdout=lambda _: 1 / 0))
        self.assertTrue((await awaited(h.run(["true"]))).ok)

    @unix_only
    async def test_a_pipe_can_be_closed_after_its_run(self) -> None:
        h = await self.open()
        reading, writing = os.pipe()
        self.addCleanup(os.close, writing)
        os.write(writing, b"a\nb\n")
        with open(reading, "rb") as pipe:
            pipe.readline()  # the rest is now in its buffer
            self.assertEqual((await awaited(h.run(["head", "-n1"], stdin=pipe))).stdout, "b\n")

    async def test_large_messages_cross_in_both_directions(self) -> None:
        h = await self.open()
        texts = [letter * 1_100_000 for letter in "abcd"]
        rendered = await asyncio.gather(*(self.background(h.render, "{{ a }}", {"a": text}) for text in texts))
        self.assertTrue(rendered == texts)

    async def test_spawn(self) -> None:
        h = await self.open()
        process = await awaited(h.spawn(["cat"]))
        process.stdin.write(b"a\n")
        self.assertEqual(await awaited(process.stdout.readline()), b"a\n")
        with self.assertRaises(TimeoutError):
            await awaited(process.wait(0))
        process.stdin.write(b"b")
        process.stdin.close()
        self.assertEqual(await awaited(process.stdout.read()), b"b")
        self.assertTrue((await awaited(process.wait())).ok)
        self.assertFalse(await awaited(process.kill()))

    @unix_only
    async def test_signals_and_close(self) -> None:
        h = await self.open()
        process = await awaited(h.spawn(FOREVER))
        self.assertTrue(await awaited(process.send_signal(signal.SIGTERM)))
        self.assertEqual((await awaited(process.wait())).exit_code, 128 + signal.SIGTERM)
        with self.assertRaises(BrokenPipeError):
            process.stdin.write(b"a")
            await process.stdin.drain()

    async def test_unread_output_holds_the_command_back(self) -> None:
        h = await self.open()
        process = await awaited(h.spawn(["head", "-c", "200000000", "/dev/zero"]))
        pipe = process._spawned.stdout
        await asyncio.to_thread(support.until, lambda: not pipe.writable().done)
        self.assertTrue((await awaited(h.run(["true"]))).ok)  # and nothing else
        await awaited(process.close())
        self.assertEqual((await awaited(process.wait())).error.code, "canceled")
        self.assertLess(len(await awaited(process.stdout.read())), 8 << 20)


class Async(Blocking):
    opener = staticmethod(hutch.open_async)

    async def test_async_sources_and_sinks(self) -> None:
        async def source() -> AsyncIterator[bytes]:
            yield b""
            yield DATA

        h = await self.open()
        queue: asyncio.Queue[bytes] = asyncio.Queue()
        waiting = asyncio.create_task(queue.get())  # in debug mode, only the loop's thread may wake it
        first = await h.spawn(["cat"], stdin=source())
        await h.run(["cat"], stdin=first.stdout, stdout=queue.put_nowait)
        self.assertTrue(await waiting + b"".join(queue.get_nowait() for _ in range(queue.qsize())) == DATA)
        with hutch.open() as blocking, self.fails("invalid", "open_async"):
            blocking.run(["cat"], stdin=source())
