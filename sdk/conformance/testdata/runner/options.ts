// Turns the table's parameters into the SDK's options. What needs no translating is passed on as it is.
import * as hutch from "hutch-sandbox";
import { z } from "zod";
import { functionOf, hear, mapValues, play, type Canned } from "./canned.js";

/** Options as the table has them: with canned functions under some names, and with others in place of the SDK's. */
type Table<Options, Functions extends string, Others = object> = Omit<Options, Functions | keyof Others> & Partial<Record<Functions, Canned>> & Others;

export type OpenParams = Table<hutch.OpenOptions, "provider" | "resolver">;

export function openOptions({ provider, resolver, ...rest }: OpenParams): hutch.OpenOptions {
  return {
    policy: functionOf<string, hutch.Policy>("provider", provider, String),
    secrets: resolver && ((name, tenant) => play("resolver", resolver, [name, tenant], { key: tenant })),
    ...rest,
  };
}

type Streams = "stdout" | "stderr";
type Hooks = "ask" | "observe";
export type RunParams = Table<hutch.RunOptions, Streams | Hooks, { args: string[] }>;
export type SessionParams = Table<hutch.SessionOptions, Hooks>;
export type WaitParams = Partial<Record<Streams, Canned>>;

export function runOptions<Params extends Partial<Record<Streams | Hooks, Canned>>>({ stdout, stderr, ask, observe, ...rest }: Params) {
  return {
    ...rest,
    ...(stdout && { stdout: functionOf<Uint8Array, void>("stdout", stdout) }),
    ...(stderr && { stderr: functionOf<Uint8Array, void>("stderr", stderr) }),
    ...(ask && { ask: functionOf<hutch.NetworkDecision, boolean>("ask", ask) }),
    ...(observe && { observe: functionOf<hutch.NetworkDecision, void>("observe", observe) }),
  };
}

export type ToolTable = Record<string, Record<string, Table<hutch.Tool, "classify", { call: Canned; model?: true }>>>;

export function toolsOf(table: ToolTable): Record<string, hutch.Namespace> {
  return mapValues(table, (members, namespace) =>
    mapValues(members, ({ call: canned, classify, model, ...rest }, name) => {
      const call: hutch.ToolFunction<unknown> = (args, tool) => play(`${namespace}.${name}`, canned, args, { tool });
      if (model) return hutch.tool({ input: z.object({ order: z.string(), cents: z.int() }), call });
      if (!classify && Object.keys(rest).length === 0) return call;
      return hutch.tool({ ...rest, call, classify: functionOf<{ verb: string }, hutch.Classification>("classify", classify, ({ verb }) => verb) });
    }),
  );
}

interface ScriptForms {
  tools?: ToolTable;
  functions?: ToolTable;
  toolset?: true;
  compiled?: true;
}

export type ScriptParams = Table<hutch.ScriptOptions, Streams | Hooks | "authorize" | "trace" | "onImage" | "store", ScriptForms>;

/** What a script can take from earlier steps. */
export interface Made {
  toolset: hutch.Toolset;
  compiled: hutch.Compiled | undefined;
  journal: string;
}

export function scriptOptions(params: ScriptParams, made: Made): hutch.ScriptOptions {
  const { tools, functions, toolset, compiled, authorize, trace, onImage, journal, store, decisions, ...rest } = params;
  return {
    ...runOptions(rest),
    tools: toolset ? [made.toolset, toolsOf(tools ?? {})] : tools && toolsOf(tools),
    functions: functions && toolsOf(functions),
    compiled: compiled && made.compiled,
    authorize: functionOf<hutch.Authorization, boolean>("authorize", authorize, ({ name }) => name),
    trace: functionOf("trace", trace),
    onImage: functionOf("onImage", onImage),
    journal: journal ?? (store && storeOf(store, made)),
    decisions: decisions?.map(({ action, seq, reason, result }) => (action === "refuse" ? hutch.refuse(seq, reason) : hutch[action](seq, result))),
  };
}

function storeOf(canned: Canned, made: Made): hutch.JournalStore {
  return {
    open() {
      hear("journal", "opened");
      return {
        text: made.journal,
        append: (text) => play("append", canned, text).then(() => (made.journal += text)),
        close: () => hear("journal", "closed"),
      };
    },
  };
}

export function methodOf(canned: Canned, name: string): hutch.ApiFunction {
  return function (...args) {
    return play(name, canned, args, { caller: this });
  };
}

interface PluginForms {
  dir: string;
  api?: Record<string, Table<hutch.ApiMethod, "call">>;
  vault?: Table<hutch.Vault, "consent">;
}

export type PluginParams = Table<hutch.PluginOptions, "granter" | "onEvent" | "onLog", PluginForms>;

export function apiOf(table: PluginForms["api"] = {}): hutch.Api {
  return mapValues(table, ({ call, ...rest }, name) =>
    call && Object.keys(rest).length === 0 ? methodOf(call, name) : { ...rest, call: call && methodOf(call, name) },
  );
}

export function pluginOptions({ api, granter, vault, onEvent, onLog, ...rest }: Omit<PluginParams, "dir">): hutch.PluginOptions {
  return {
    api: apiOf(api),
    grant: functionOf<string, boolean>("granter", granter, String),
    vault: vault && { ...vault, consent: functionOf<hutch.Download, boolean>("consent", vault.consent, ({ dest }) => dest) },
    onEvent: functionOf("onEvent", onEvent),
    onLog: functionOf("onLog", onLog),
    ...rest,
  };
}
