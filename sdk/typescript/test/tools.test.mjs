import assert from "node:assert/strict";
import { join } from "node:path";
import { z } from "zod";
import * as mini from "zod/mini";
import { z as z3 } from "zod3";
import { HutchError, PluginError, ToolError, approve, tool } from "../dist/import.mjs";
import { latch, project, test } from "./support.mjs";

/** A script that makes each call of its context, and gives the values or the codes. */
const EACH = "const out = []; for (const [name, args] of context) out.push(await t[name](args).catch((e) => e.code)); return out";

test("a namespace may use this, and no instance is offered to a guest", async ({ open }) => {
  const h = await open();
  const plain = {
    state: { n: 3 },
    get() {
      return this.state.n;
    },
  };
  const source = "return [Object.keys(plain), await plain.get()]";
  assert.deepEqual((await h.script({ source, tools: { plain } })).value, [["get"], 3]);

  class Store {
    name() {}
  }
  const refusal = { code: "invalid", message: /is an instance of a class.*list those/ };
  await assert.rejects(h.script({ source, tools: { plain: new Store() } }), refusal);
  await assert.rejects(h.plugin(join(project, "plugins/p"), { api: new Store() }), refusal);
});

for (const [name, zod] of Object.entries({ "zod 4": z, "zod 3": z3 })) {
  test(`${name} declares a tool's arguments, and parses them`, async ({ open }) => {
    const h = await open();
    const input = zod.object({
      word: zod
        .string()
        .regex(/^(?!no)[a-z]+$/i)
        .describe("a word")
        .transform((word) => word.length),
      times: zod.coerce
        .number()
        .refine((n) => n < 9)
        .default(2),
      mode: zod.enum(["a", "b"]).optional(),
      data: zod.instanceof(Uint8Array).optional(),
    });
    const classified = [];
    const classify = ({ times }) => (classified.push(times), "read");
    const tools = { t: { size: tool({ input, classify, call: ({ word, times, data }) => word * times + (data?.length ?? 0) }) } };
    const calls = [
      { word: "ABC" },
      { word: "a", times: "5", data: Uint8Array.of(1) },
      { word: "a", times: 9 },
      { word: "nope" },
      {},
    ];
    const res = await h.script({ source: EACH, context: calls.map((args) => ["size", args]), tools });
    assert.deepEqual(res.value, [6, 6, "invalid_arguments", "invalid_arguments", "invalid_arguments"]);
    assert.deepEqual(classified, [2, 5]);
    assert.match(await h.declarations(tools), /a word[^]*word: string[^]*mode\?: "a" \| "b"/);
  });

  test(`what ${name} mends before it checks reaches the tool`, async ({ open }) => {
    const input = zod.object({
      mail: zod.string().trim().email().describe("an address").optional(),
      code: zod.string().toLowerCase().regex(/^[a-z]$/),
      page: zod.number().catch(1),
      size: zod.preprocess(Number, zod.number()),
    });
    const given = { mail: " a@example.com ", code: "A", page: "x", size: "5" };
    const context = [given, { ...given, mail: "a" }].map((args) => ["echo", args]);
    const res = await (await open()).script({ source: EACH, context, tools: { t: { echo: { input, call: (args) => args } } } });
    assert.deepEqual(res.value, [{ mail: "a@example.com", code: "a", page: 1, size: 5 }, "invalid_arguments"]);
  });
}

test("other libraries' schemas are converted once, or refused with the cure", async ({ open }) => {
  const h = await open();
  const declare = (input) => h.declarations({ t: { f: { input, call() {} } } });
  assert.match(
    await declare(mini.object({ ids: mini.array(mini.number()), q: mini.optional(mini.string()) })),
    /ids: number\[\][^]*q\?: string/,
  );
  assert.doesNotMatch(await declare(z.object({ n: z.int() })), /@m(in|ax)imum/);
  let conversions = 0;
  const standard = { vendor: "other", validate: (value) => ({ value }) };
  const schema = { "~standard": { ...standard, jsonSchema: { input: () => (conversions++, { type: "object" }) } } };
  await declare(schema);
  await declare(schema);
  assert.equal(conversions, 1);
  await assert.rejects(declare({ "~standard": standard }), { code: "invalid", message: /pass a JSON Schema/ });
  await assert.rejects(declare(new (class Model {})()), { code: "invalid", message: /neither a JSON Schema/ });
});

test("only a ToolError chooses its code, and only true authorizes", async ({ open }) => {
  const h = await open();
  const t = {
    coded: () => Promise.reject(new ToolError("sold_out", "none left")),
    other: () => Promise.reject(new HutchError("closed", "private")),
    odd: () => Promise.reject(Object.create(null)),
    lossy: () => new Map(),
    truthy: assert.fail,
  };
  const authorize = ({ name }) => name !== "truthy" || "allow";
  const res = await h.script({ source: EACH, context: Object.keys(t).map((name) => [name, {}]), tools: { t }, authorize });
  assert.deepEqual(res.value, ["sold_out", "tool_error", "tool_error", "tool_error", "denied"]);
});

test("a tool's context can be destructured, and its signal follows the run", async ({ open }) => {
  const h = await open();
  const images = [];
  const image = { mimeType: "image/png", data: Uint8Array.of(1, 2) };
  const hanging = latch();
  const t = {
    look(_, { attach, stopClock, tenant, ceiling }) {
      void attach(image);
      return stopClock(() => [tenant, ceiling]);
    },
    hang: (_, context) => new Promise(() => hanging.resolve(context)),
  };
  const res = await h.script({
    source: "t.hang(); return t.look()",
    tools: { t },
    tenant: "acme",
    onImage: (got) => images.push(got),
  });
  assert.deepEqual([res.value, images, (await hanging).signal.aborted], [["acme", "destructive"], [image], true]);
});

test("a journal's store is closed after its last append", async ({ open }) => {
  const h = await open();
  let text = "";
  const steps = [];
  const append = async (lines) => {
    await new Promise(setImmediate);
    text += lines;
    steps.push("append");
  };
  const journal = { open: () => (steps.push("open"), { text, append, close: () => steps.push("close") }) };
  const script = {
    source: "return t.pay({ to: Uint8Array.of(1) })",
    tools: { t: { pay: () => "paid" } },
    authorize: () => "suspend",
    journal,
  };
  const { pending } = await h.script(script);
  assert.deepEqual(pending[0].arguments, { to: Uint8Array.of(1) });
  assert.equal((await h.script({ ...script, decisions: [approve(pending[0].seq)] })).value, "paid");
  assert.match(steps.join(" "), /^open( append)+ close open( append)+ close$/);
});

test("a toolset joins the application's tools, until it is closed", async ({ open }) => {
  const h = await open();
  const servers = await h.mcp({ servers: [{ name: "calc", command: "node", args: [join(project, "calc-server.mjs")] }] });
  const script = { source: "return calc.add({ a: await t.one(), b: 2 })", tools: [servers, { t: { one: () => 1 } }] };
  assert.deepEqual((await h.script(script)).value, { sum: 3 });
  await assert.rejects((await open()).script(script), { code: "invalid", message: /another open/ });
  await servers.close();
  await assert.rejects(h.script(script), { code: "closed" });
});

test("a plugin's methods get their caller, and choose their codes", async ({ open }) => {
  const h = await open();
  const api = {
    name() {
      return `${this.plugin}/${this.tenant}/${this.hook}/${this.signal.aborted}`;
    },
    readNote: {
      capability: "notes",
      params: [{ name: "sep", schema: z.string().regex(/(?!x)/).default(" "), optional: true }],
      call: (sep) => `a${sep}b`,
    },
  };
  const plugin = await h.plugin(join(project, "plugins/p"), { api, tenant: "acme", onLog() {} });
  assert.equal(await plugin.call("hi", "b"), "p/acme/hi/false greets b");
  assert.equal(await plugin.call("count"), 2);
  const name = () => Promise.reject(new PluginError("invalid", "nameless"));
  await assert.rejects(plugin.call("hi", "b", { api: { name } }), {
    name: "PluginError",
    code: "invalid",
    pluginStack: /main\.js/,
  });
});
