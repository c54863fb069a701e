// What the types must accept and refuse. `npm run lint` compiles this, and nothing runs it.
import { Readable } from "node:stream";
import { z } from "zod";
import { z as z3 } from "zod3";
import { open, tool, type Result, type ToolFunction } from "../../src/index.js";

const store: Record<string, number> = {};
await using h = await open({ policy: (tenant) => ({ limits: { time: tenant } }), secrets: process.env, pool: 4 });

const res = await h.run(["cat"], {
  stdin: Readable.from(""),
  stdout: process.stdout,
  stderr: (bytes) => bytes.toString("hex"),
  env: process.env,
});
// @ts-expect-error -- no such code
void (res.error?.code === "timeout");
// @ts-expect-error -- no such limit
await open({ policy: { limits: { tme: "2s" } } });
// @ts-expect-error -- a session's commands share its policy
await (await h.session()).run(["true"], { narrow: {} });

const alone = tool({ call: ({ key }) => store[key] });
const typed: Record<string, ToolFunction> = { get: ({ key }) => store[key] };
await h.declarations([{ a: { alone } }, { typed }]);

interface Counter {
  add(args: { n: number }): number;
}
const counter: Counter = { add: ({ n }) => n };
const out: Result<number> = await h.script<number>({
  source: "",
  tools: {
    kv: { get: async ({ key }) => store[key], wait: (_, { signal }) => signal.aborted },
    counter,
    described: {
      inline: { effect: "read", call: ({ key }) => store[key] },
      json: tool({ input: { type: "object" }, call: ({ key }) => store[key] }),
      declared: tool({ input: { type: "object" }, call: ({ n }: { n: number }) => n }),
      parsed: tool({ input: z.object({ n: z.string().transform(Number) }), call: ({ n }) => n.toFixed() }),
      // @ts-expect-error -- the schema has no m
      wrong: tool({ input: z.object({ n: z.number() }), call: ({ m }) => m }),
      // @ts-expect-error -- n is a number
      older: tool({ input: z3.object({ n: z3.number() }), call: ({ n }) => n.trim() }),
    },
  },
  authorize: async ({ effect }, { stopClock }) => effect === "read" || stopClock(() => "suspend" as const),
});
out.value.toFixed();
await h.script({ source: "", tools: [await h.mcp("a"), { kv: { get: ({ key }) => store[key] } }], authorize: () => "suspend" });

const plugin = await h.plugin("p", {
  api: {
    name: () => "a",
    whose(suffix) {
      return this.tenant.trim() + suffix;
    },
    read: { capability: "notes", call: (id: number) => id },
    hook: {
      call(suffix) {
        return this.hook.trim() + suffix;
      },
    },
  },
  grant: (capability) => capability.startsWith("n"),
});
(await plugin.call<string>("hi", "b")).trim();
// @ts-expect-error -- a value is unknown until it is given a type
(await plugin.call("hi")).trim();
