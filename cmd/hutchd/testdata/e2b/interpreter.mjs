import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { NotFoundError, SandboxError, TimeoutError } from "e2b";
import { create, failure, sh, transcript, value } from "./harness.mjs";

describe("the interpreter", { concurrency: 2 }, () => {
  test("Python keeps its state, and gives output, values and errors", async (t) => {
    const sandbox = await create(t);
    const first = await sandbox.runCode("import sys\nx = 41\nprint('out')\nprint('err', file=sys.stderr)");
    assert.deepEqual([first.logs.stdout.join(""), first.logs.stderr.join(""), first.results, first.error], ["out\n", "err\n", [], undefined]);
    const second = await sandbox.runCode("x += 1\nx");
    assert.deepEqual([second.text, second.results[0].isMainResult, first.executionCount, second.executionCount], ["42", true, 1, 2]);
    const { error } = await sandbox.runCode("def divide():\n    return x / 0\ndivide()");
    assert.deepEqual([error?.name, error?.value], ["ZeroDivisionError", "division by zero"]);
    assert.match(error?.traceback ?? "", /return x \/ 0/);
    assert.equal((await sandbox.runCode("def")).error?.name, "SyntaxError");
    assert.equal(await value(sandbox, "import asyncio\nawait asyncio.sleep(0, x)"), "42");
  });

  test("JavaScript", async (t) => {
    const sandbox = await create(t);
    const options = { language: "javascript" };
    assert.equal((await sandbox.runCode("const x = 41; console.log('out')", options)).logs.stdout.join(""), "out\n");
    assert.equal(await value(sandbox, "await Promise.resolve(x + 1)", options), "42");
    assert.match((await value(sandbox, "import { basename } from 'node:path'; basename('/a/name')", options)) ?? "", /name/);
    const { error } = await sandbox.runCode("throw new RangeError('too far')", options);
    assert.deepEqual([error?.name, error?.value], ["RangeError", "too far"]);
  });

  test("TypeScript", async (t) => {
    const sandbox = await create(t);
    const options = { language: "typescript" };
    await value(sandbox, "interface Point { x: number }\nenum Step { One = 1 }\nconst point: Point = { x: 41 }", options);
    assert.equal(await value(sandbox, "(point.x as number) + Step.One", options), "42");
  });

  test("bash", async (t) => {
    const sandbox = await create(t);
    const options = { language: "bash" };
    await value(sandbox, "x=41; cd /tmp; add() { echo $((x + $1)) $PWD; }", options);
    assert.equal((await sandbox.runCode("add 1", options)).logs.stdout.join(""), "42 /tmp\n");
    assert.ok((await sandbox.runCode("false", options)).error);
  });

  test("callbacks are called while the cell runs", async (t) => {
    const sandbox = await create(t);
    const seen = transcript();
    const cell = sandbox.runCode("import os, sys, time\nprint('out')\nprint('err', file=sys.stderr)\nwhile not os.path.exists('go'): time.sleep(0.02)\n42", {
      onStdout: ({ line }) => seen.add(line),
      onStderr: ({ line }) => seen.add(line),
      onResult: ({ text }) => seen.add(`result ${text}`),
    });
    await seen.shows(/out/);
    await seen.shows(/err/);
    await sandbox.files.write("go", "");
    await cell;
    await sandbox.runCode("absent", { onError: ({ name }) => seen.add(name) });
    await seen.shows(/result 42NameError$/);
  });

  test("variables of the sandbox, and of one cell", async (t) => {
    const sandbox = await create(t, { envs: { A: "sandbox" } });
    const code = "import os\nprint(os.environ['A'], os.environ.get('B'))";
    assert.equal((await sandbox.runCode(code, { envs: { A: "cell", B: "too" } })).logs.stdout.join(""), "cell too\n");
    assert.equal((await sandbox.runCode(code)).logs.stdout.join(""), "sandbox None\n");
  });

  test("contexts are apart, and are listed, restarted and removed", async (t) => {
    const sandbox = await create(t);
    await sh(sandbox, "mkdir sub");
    const context = await sandbox.createCodeContext({ cwd: "/home/user/sub" });
    assert.deepEqual([context.language, context.cwd], ["python", "/home/user/sub"]);
    assert.equal((await sandbox.runCode("import os\nx = 1\nprint(os.getcwd())", { context })).logs.stdout.join(""), "/home/user/sub\n");
    assert.equal((await sandbox.runCode("x")).error?.name, "NameError");
    assert.equal(await value(sandbox, "x", { context }), "1");

    const listed = async () => (await sandbox.listCodeContexts()).some(({ id }) => id === context.id);
    assert.equal(await listed(), true);
    await sandbox.restartCodeContext(context);
    assert.equal((await sandbox.runCode("x", { context })).error?.name, "NameError");
    await sandbox.removeCodeContext(context);
    assert.equal(await listed(), false);
    await failure(sandbox.runCode("1", { context }), NotFoundError);
  });

  for (const [language, set, spin] of [["python", "x = 42", "while True: pass"], ["javascript", "const x = 42", "for (;;);"]]) {
    test(`a time-out interrupts ${language}, which keeps its state`, async (t) => {
      const sandbox = await create(t);
      await value(sandbox, set, { language });
      await failure(sandbox.runCode(spin, { language, timeoutMs: 500 }), TimeoutError);
      assert.equal(await value(sandbox, "x", { language }), "42");
    });
  }

  test("a context whose process ends says so, and starts again", async (t) => {
    const sandbox = await create(t);
    assert.ok((await sandbox.runCode("import os\nos._exit(1)")).error);
    assert.equal(await value(sandbox, "6 * 7"), "42");
  });

  test("other languages are refused, with the names of those that exist", async (t) => {
    const sandbox = await create(t);
    for (const language of ["r", "java"]) assert.match((await failure(sandbox.runCode("1", { language }), SandboxError)).message, /python/i);
  });
});
