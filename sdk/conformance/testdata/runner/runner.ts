// Makes the table's calls through the TypeScript SDK: one for each line of its input, with a line for what came of it.
import { Buffer } from "node:buffer";
import process from "node:process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import * as hutch from "hutch-sandbox";
import { functionOf, mapValues, step, type Canned } from "./canned.js";
import { apiOf, methodOf, openOptions, pluginOptions, runOptions, scriptOptions, toolsOf } from "./options.js";
import type { Made, OpenParams, PluginParams, RunParams, ScriptParams, SessionParams, ToolTable, WaitParams } from "./options.js";

type Named = { name: string };

// The latest of each kind.
let h: hutch.Hutch | undefined;
let session: hutch.Session;
let child: hutch.Process;
let lines: AsyncIterator<string>;
let plugin: hutch.Plugin;
let jobs: hutch.Jobs;
const made = { journal: "" } as Made;

step.kill = () => process.kill(h!.pid!, "SIGKILL");

const cancelable = <Options>(options: Options) => ({ ...options, signal: step.abort.signal });

function talkTo(spawned: hutch.Process): void {
  child = spawned;
  lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
}

const calls: Record<string, (params: never) => unknown> = {
  nothing() {},
  async open(params: OpenParams) {
    await h?.close();
    made.journal = "";
    h = await hutch.open(openOptions(params));
  },
  close: () => h?.close(),
  loadPolicy: (params: hutch.PolicySource) => h!.loadPolicy(params),

  run: ({ args, ...rest }: RunParams) => h!.run(args, cancelable(runOptions(rest))),
  spawn: ({ args }: RunParams) => talkTo(h!.spawn(args)),
  "process.write": (data: string) => void child.stdin.write(data),
  "process.endInput": () => void child.stdin.end(),
  "process.readLine": async () => `${String((await lines.next()).value)}\n`,
  "process.signal": (name: string) => child.kill(name),
  "process.wait": () => child.result,

  session: async (params: SessionParams) => (session = await h!.session(runOptions(params))).report,
  "session.run": ({ args, ...rest }: RunParams) => session.run(args, cancelable(runOptions(rest))),
  "session.spawn": ({ args }: RunParams) => talkTo(session.spawn(args)),
  "session.dial": async ({ port, send }: { port: number; send: string }) => text((await session.dial(port)).end(send)),
  "session.close": () => session.close(),

  script: (params: ScriptParams) => h!.script(cancelable(scriptOptions(params, made))),
  async compile(params: hutch.CompileOptions) {
    const { compiled, result } = await h!.compile(params);
    made.compiled = compiled;
    return { compiled: compiled !== undefined, result };
  },
  declarations: ({ tools, toolset, ...rest }: { tools: ToolTable; toolset?: true }) => h!.declarations(toolset ? made.toolset : toolsOf(tools), rest),
  mcp: async (params: hutch.MCPOptions) => ({ warnings: (made.toolset = await h!.mcp(params)).warnings }),
  browser: async (params: hutch.BrowserOptions) => void (made.toolset = await h!.browser(params)),
  "toolset.close": () => made.toolset.close(),

  plugin: async ({ dir, ...rest }: PluginParams) => ({ id: (plugin = await h!.plugin(dir, pluginOptions(rest))).id }),
  "plugin.call": async ({ hook, input, api = {}, ...rest }: { hook: string; input: unknown; api?: Record<string, Canned> }) => ({
    value: await plugin.call(hook, input, cancelable({ ...rest, api: mapValues(api, methodOf) })),
  }),
  "plugin.status": () => plugin.status(),
  "plugin.reload": () => plugin.reload(),
  "plugin.stop": () => plugin.stop(),
  "plugin.close": () => plugin.close(),
  pluginManifest: ({ dir, manifestFields }: PluginParams) => h!.pluginManifest(dir, { manifestFields }),
  pluginDeclarations: ({ api, resources }: PluginParams) => h!.pluginDeclarations({ api: apiOf(api), resources }),

  render: ({ text, context, ...rest }: { text: string; context: unknown }) => h!.render(text, context, rest),
  applyTemplates: async ({ schema, config, context, ...rest }: { schema: hutch.JsonSchema; config: unknown; context: unknown }) => ({
    value: await h!.applyTemplates(schema, config, context, rest),
  }),

  "drafts.list": () => h!.drafts.list(),
  "drafts.changes": ({ name }: Named) => h!.drafts.changes(name),
  "drafts.diff": ({ name, ...rest }: Named & hutch.DiffOptions) => h!.drafts.diff(name, rest),
  "drafts.apply": ({ name, ...rest }: Named & hutch.ApplyDraftOptions) => h!.drafts.apply(name, rest),
  "drafts.discard": ({ name }: Named) => h!.drafts.discard(name),
  "images.pull": ({ name, onProgress }: Named & { onProgress?: Canned }) => h!.images.pull(name, cancelable({ onProgress: functionOf("onProgress", onProgress) })),
  "images.load": ({ file, ...rest }: { file: string } & hutch.LoadOptions) => h!.images.load(file, rest),
  "images.list": () => h!.images.list(),
  "images.remove": ({ name }: Named) => h!.images.remove(name),
  "images.commit": ({ draft, name }: Named & { draft: string }) => h!.images.commit(draft, name),

  jobs: (server: hutch.JobServer) => void (jobs = h!.jobs(server)),
  "jobs.submit": (request: hutch.JobRequest) => jobs.submit(request),
  "jobs.run": ({ request, ...rest }: WaitParams & { request: hutch.JobRequest }) => jobs.run(request, runOptions(rest)),
  "jobs.wait": ({ id, ...rest }: WaitParams & { id: string }) => jobs.wait(id, runOptions(rest)),
  "jobs.get": (id: string) => jobs.get(id),
  "jobs.cancel": (id: string) => jobs.cancel(id),
  "jobs.delete": (id: string) => jobs.delete(id),
  async "jobs.list"() {
    const all = [];
    for await (const job of jobs.list()) all.push(job);
    return all;
  },
  "machines.create": (request: hutch.MachineRequest) => jobs.machines.create(request),
  "machines.get": (id: string) => jobs.machines.get(id),
  "machines.upload": ({ id, path, data }: { id: string; path: string; data: Uint8Array }) => jobs.machines.upload(id, path, data),
  "machines.download": ({ id, path }: { id: string; path: string }) => jobs.machines.download(id, path),
  "machines.delete": (id: string) => jobs.machines.delete(id),
};

function fromTable(_: string, value: { $hex?: string } | null): unknown {
  return value?.$hex === undefined ? value : new Uint8Array(Buffer.from(value.$hex, "hex"));
}

function forTable(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key]; // a Buffer has a toJSON
  return original instanceof Uint8Array ? { $hex: Buffer.from(original).toString("hex") } : value;
}

function describe(error: unknown): object {
  if (!(error instanceof hutch.HutchError)) return { message: String(error), stack: (error as Error | undefined)?.stack };
  const { code, message, status, field, line, column, paths, pluginStack } = error;
  return { class: error instanceof hutch.PluginError ? "PluginError" : "HutchError", code, message, status, field, line, column, paths, pluginStack };
}

for await (const line of createInterface({ input: process.stdin })) {
  const [call, params] = JSON.parse(line, fromTable) as [string, never];
  step.abort = new AbortController();
  let outcome: object;
  try {
    outcome = { gives: await calls[call]!(params) };
  } catch (error) {
    outcome = { throws: describe(error) };
  }
  process.stdout.write(`${JSON.stringify({ ...outcome, heard: step.heard }, forTable)}\n`);
  step.heard = {};
}
