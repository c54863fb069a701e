"""The sidecar's life, and its parent's."""

import asyncio
import gc
import os
import select
import subprocess
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import hutch
from hutch._link.runtime import awaited

from . import support
from .support import FOREVER, PATIENCE, python, soon, unix_only, until

ONE_AT_A_TIME = {"live": 1, "queued": 0}


class Blocking(support.Case):
    async def test_many_callers(self) -> None:
        h = await self.open()
        results = await asyncio.gather(*(self.background(h.run, ["cat"], stdin=[str(i)]) for i in range(12)))
        self.assertEqual([result.stdout for result in results], [str(i) for i in range(12)])

    async def test_no_other_plugin_takes_a_lost_ones_place(self) -> None:
        def closed() -> None:
            raise hutch.PluginError("closed", "we are closed")

        h = await self.open()
        folder = self.plugin_folder("hi: async (api) => await api.name()")
        plugin = await awaited(h.plugin(folder, api={"name": closed}))
        with self.fails("closed", "we are closed", hutch.PluginError):
            await awaited(plugin.call("hi"))

        (folder / "manifest.json").write_text('{"id": "other", "name": "O", "version": "1", "permissions": {}}')
        connection = h._client._opening.connection
        connection.child.kill()
        until(lambda: connection.gone.done)
        with self.fails("INVALID", "now holds other", hutch.PluginError):
            await awaited(plugin.call("hi"))
        with self.fails("closed", "the plugin is closed"):
            await awaited(plugin.call("hi"))

    async def test_a_lost_sidecar_is_replaced(self) -> None:
        start = os.getcwd()
        self.addCleanup(os.chdir, start)
        h = await self.open()
        os.chdir(self.plugin_folder("hi: (api) => api.name()"))
        plugin = await awaited(h.plugin(".", api={"name": lambda: "a"}))
        os.chdir(start)
        compiled, _ = await awaited(h.compile(source="return 1"))
        session = await awaited(h.session())
        process = await awaited(h.spawn(["cat"]))
        started = threading.Event()
        running = self.background(h.run, FOREVER, stdout=lambda _: started.set())
        await soon(started)

        first = h.pid
        h._client._opening.connection.child.kill()
        with self.fails("lost"):
            await running
        with self.fails("lost"):
            await awaited(process.stdout.read())
        self.assertEqual(await asyncio.gather(*(self.background(plugin.call, "hi") for _ in range(3))), ["a"] * 3)
        self.assertEqual((await awaited(h.script(compiled=compiled))).value, 1)
        with self.fails("lost", "session"):
            await awaited(session.run(["true"]))
        await awaited(session.close())
        self.assertNotIn(h.pid, (first, None))

    async def test_a_restart_does_not_pass_for_a_close(self) -> None:
        h = await self.open()
        started, reap = threading.Event(), threading.Event()
        running = self.background(h.run, FOREVER, stdout=lambda _: started.set())
        await soon(started)
        child = h._client._opening.connection.child
        with mock.patch.object(child, "reap", lambda: reap.wait(PATIENCE) and type(child).reap(child)):
            child.kill()
            until(lambda: h.pid is None)
            await awaited(h.render("another"))
            reap.set()
        with self.fails("lost"):
            await running

    async def test_close_fails_calls_in_flight(self) -> None:
        h = await self.open()
        started = threading.Event()
        running = self.background(h.run, FOREVER, stdout=lambda _: started.set())
        await soon(started)
        await awaited(h.close())
        with self.fails("closed"):
            await running

    async def test_what_is_dropped_is_closed(self) -> None:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            h = await awaited(self.opener(capacity={"live": 1, "queued": 1}))
            await awaited(h.session())
            gc.collect()
            self.assertTrue((await awaited(h.run(["true"]))).ok)  # it has waited for the session's place
            gone = threading.Event()
            h._client._opening.connection.gone.then(gone.set)
            del h
            gc.collect()
            await soon(gone)
            gc.collect()
        self.assertEqual([str(warning.message) for warning in warned], [])
        until(lambda: not {"hutch-reader", "hutch-writer"} & {thread.name for thread in threading.enumerate()})


class Async(Blocking):
    opener = staticmethod(hutch.open_async)

    async def test_a_canceled_task_has_killed_its_run(self) -> None:
        h = await self.open(capacity=ONE_AT_A_TIME)
        started = asyncio.Event()
        running = asyncio.create_task(h.run(FOREVER, stdout=lambda _: started.set()))
        await started.wait()
        running.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await running
        self.assertTrue((await h.run(["true"])).ok)

    async def test_what_opens_after_its_cancel_is_closed(self) -> None:
        h = await self.open(capacity={"live": 1, "queued": 1})
        opening = asyncio.create_task(h.session())
        await asyncio.sleep(0)
        until(lambda: not h._client._opening.connection._answers)  # it has succeeded, and the task does not know
        opening.cancel()
        await asyncio.wait([opening])
        self.assertTrue((await asyncio.wait_for(h.run(["true"]), PATIENCE)).ok)


class Loops(support.Case):
    def test_a_handle_moves_to_the_next_loop(self) -> None:
        logs: list[hutch.PluginLog] = []

        async def ceiling(tenant: str) -> hutch.Policy:
            return {"env": {"set": {"TENANT": tenant}}}

        async def first() -> tuple[hutch.AsyncHutch, hutch.AsyncPlugin]:
            h = await hutch.open_async(policy=ceiling)
            return h, await h.plugin(self.plugin_folder("hi: () => console.log('hi')"), on_log=logs.append)

        async def second(h: hutch.AsyncHutch, plugin: hutch.AsyncPlugin) -> str:
            async with h:
                await plugin.call("hi")
                return (await h.run(["printenv", "TENANT"], tenant="acme")).stdout

        with ThreadPoolExecutor(1) as thread:  # this test's own thread has a loop
            opened = thread.submit(asyncio.run, first()).result()
            self.assertEqual(thread.submit(asyncio.run, second(*opened)).result(), "acme\n")
        self.assertEqual([log.text for log in logs], ["hi"])


@unix_only
class Programs(support.Case):
    def test_finalizers_close_and_never_hang(self) -> None:
        program = """
            class Owner:
                def __init__(self, h):
                    self.h, self.session = h, h.session()
                    self.process = self.session.spawn(["cat"])
                def __del__(self):
                    try:
                        self.session.run(["true"])
                    except hutch.HutchError as error:
                        print(error.code)
                    self.process.close()
                    self.session.close()
                    if sys.is_finalizing():
                        self.h.close()

            h = hutch.open(capacity={"live": 1, "queued": 1})
            owners = [Owner(h)]
            # The reader's thread drops it, as it would if it happened to collect garbage.
            connection = h._client._opening.connection
            answer = type(connection.gone)()
            answer.then(owners.clear)
            connection.request(next(connection.numbers), "policy.load", {}, answer)
            at_exit = Owner(h)  # it waits for the first session's place
            del connection, answer
        """
        self.assertEqual(self.output_of(python(program)), "invalid\ninvalid\n")

    def test_interrupts_kill_the_run_and_cut_no_message(self) -> None:
        program = f"""
            import signal, threading
            h = hutch.open(capacity={ONE_AT_A_TIME})
            pid, main = h.pid, threading.get_ident()
            interrupt = lambda *_: signal.pthread_kill(main, signal.SIGINT)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                h.run({FOREVER}, stdout=lambda _: signal.raise_signal(signal.SIGINT))  # on another thread
            except KeyboardInterrupt:
                print(h.run(["true"]).ok)

            # While the sidecar is stopped, a long message stays half written.
            os.kill(pid, signal.SIGSTOP)
            outbox = h._client._opening.connection.outbox
            def interrupt_the_write():
                while not outbox._backlog:
                    os.sched_yield()
                interrupt()
                os.kill(pid, signal.SIGCONT)
            threading.Thread(target=interrupt_the_write).start()
            try:
                h.script(source="await sleep(9000)", tools={{}}, context="a" * 2_000_000)
            except KeyboardInterrupt:
                print(h.render("whole"), h.pid == pid)
        """
        self.assertEqual(self.output_of(python(program)), "True\nwhole True\n")

    def test_exit_waits_for_nothing(self) -> None:
        program = """
            import atexit, threading
            atexit.register(lambda: print(h.render("at exit")))
            opened = []
            opener = threading.Thread(target=lambda: opened.append(hutch.open()))
            opener.start()
            opener.join()
            h, hung = opened[0], threading.Event()
            def hang():
                hung.set()
                threading.Event().wait()
            tools = {"t": {"hang": hang, "hung": lambda: hung.wait()}}
            print(h.script(source="t.hang(); return t.hung()", tools=tools).value, "asyncio" in sys.modules)
            process = h.session().spawn(["cat"], stdin=sys.stdin.buffer)
        """
        reading, writing = os.pipe()
        self.addCleanup(os.close, writing)
        with open(reading) as endless:
            self.assertEqual(self.output_of(python(program, stdin=endless)), "True False\nat exit\n")

    def test_a_fork_has_its_own_sidecar_and_each_dies_with_its_parent(self) -> None:
        program = """
            import warnings
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            h = hutch.open()
            compiled, session, first = h.compile(source="return 1")[0], h.session(), h.pid
            done, tell = os.pipe()
            if os.fork() == 0:
                os.dup2(1, 2)
                try:
                    session.run(["true"])
                except hutch.HutchError as error:
                    print(error.code, h.script(compiled=compiled).value, h.pid != first, flush=True)
                os.close(tell)
                sys.stdin.read()
            else:
                os.close(tell)
                os.read(done, 1)
                print(session.run(["true"]).ok, flush=True)
                os.kill(os.getpid(), 9)
        """
        with python(program, stdin=subprocess.PIPE) as parent:
            assert parent.stderr is not None
            # The fork lives on, and has let go of this pipe. It ends when the parent and its sidecar have gone.
            self.assertTrue(select.select([parent.stderr], [], [], PATIENCE)[0])
            self.assertEqual(parent.stderr.read(), "")
            self.assertEqual(parent.communicate(timeout=PATIENCE)[0], "lost 1 True\nTrue\n")
