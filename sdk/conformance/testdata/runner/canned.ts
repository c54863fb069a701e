// The table's canned functions. The type canned in go_canned_test.go says what each field means.
import { once } from "node:events";
import { PluginError, ToolError, type Caller, type ToolContext } from "hutch-sandbox";

export interface Canned {
  when?: Record<string, Canned>;
  attaches?: Uint8Array;
  cancels?: boolean;
  kills?: boolean;
  waits?: boolean;
  throws?: { code?: string; message: string; inDoubt?: boolean };
  echoes?: boolean;
  tells?: boolean;
  gives?: unknown;
}

interface Occasion {
  key?: string;
  tool?: ToolContext;
  caller?: Caller;
}

/** The state of the current step. */
export const step = { heard: {} as Record<string, unknown[]>, abort: new AbortController(), kill() {} };

export function hear(name: string, event: unknown): void {
  (step.heard[name] ??= []).push(event);
}

/** T is what the SDK asks for. A case may well give something else, as a careless user would. */
export async function play<T>(name: string, canned: Canned, given: unknown, { key = "", tool, caller }: Occasion = {}): Promise<T> {
  hear(name, given);
  const { attaches, cancels, kills, waits, throws, echoes, tells, gives } = canned.when?.[key] ?? canned;
  if (attaches) await tool?.attach({ mimeType: "image/png", data: attaches });
  const aborted = waits && once((tool ?? caller)!.signal, "abort");
  if (cancels) step.abort.abort();
  if (kills) step.kill();
  if (aborted) {
    await aborted;
    hear("aborted", name);
    throw new Error("aborted");
  }
  if (throws) {
    const { code, message, inDoubt } = throws;
    throw !code ? new Error(message) : caller ? new PluginError(code, message) : new ToolError(code, message, { inDoubt });
  }
  if (tells) return (caller ? { plugin: caller.plugin, tenant: caller.tenant, hook: caller.hook } : { tenant: tool?.tenant, ceiling: tool?.ceiling }) as T;
  return (echoes ? given : gives) as T;
}

/** Gives a function of one argument, if the case has one. */
export function functionOf<Given, T>(name: string, canned: Canned | undefined, keyOf?: (given: Given) => string) {
  return canned && ((given: Given) => play<T>(name, canned, given, { key: keyOf?.(given) }));
}

export function mapValues<From, To>(record: Record<string, From>, convert: (value: From, name: string) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, convert(value, name)]));
}
