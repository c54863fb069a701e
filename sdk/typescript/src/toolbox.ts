// The tools of one run, and the rules for calling them.
import { Buffer } from "node:buffer";
import type { Client } from "./client.js";
import { ToolError, invalid } from "./errors.js";
import { checkFunction, listener, type Adapted, type Awaitable } from "./options.js";
import type * as wire from "./protocol.js";
import type { Invocation, Scope } from "./scope.js";
import { Context, type CallContext, type Image, type RunFacts } from "./tool-context.js";
import { toolsOf, type Namespace } from "./tool.js";
import { Toolset } from "./toolset.js";
import { isPlain, revive } from "./values.js";

type ToolGroup = Readonly<Record<string, Namespace>> | Toolset;

/** Namespaces of your own tools, a toolset, or an array of those. */
export type Tools = ToolGroup | readonly ToolGroup[];

/** A call that waits to be authorized. */
export type Authorization = Omit<wire.Authorization, "run">;

/** The rules for the tools of a run. */
export interface ToolRules extends Adapted<
  Omit<wire.Toolbox, keyof wire.ToolList | "authorize" | "image">,
  { trace: (call: wire.Call) => unknown }
> {
  /**
   * It is asked before each call that has passed the other checks. Only true allows it, and "suspend" holds it for a
   * person, if the run has a journal. An exception refuses it with that message.
   */
  authorize?: ((call: Authorization, context: CallContext) => Awaitable<boolean | "suspend">) | undefined;
  /** Gets the pictures that tools attach. */
  onImage?: ((image: Image) => unknown) | undefined;
}

/** @internal */
export function toolList(client: Client, scope: Scope, facts: RunFacts, given: Tools): wire.ToolList {
  const tools: wire.Tool[][] = [];
  const toolsets: wire.Handle[] = [];
  for (const group of [given].flat()) {
    if (group instanceof Toolset) {
      toolsets.push(group.handleIn(client, scope));
    } else if (isPlain(group)) {
      for (const [namespace, members] of Object.entries(group)) {
        if (members instanceof Toolset)
          throw invalid(`a toolset has its own namespaces, so put ${namespace} in an array: tools: [${namespace}, { ... }]`);
        if (members !== undefined) tools.push(toolsOf(scope, facts, namespace, members));
      }
    } else {
      throw invalid("tools must be { namespace: { name: tool } }, a toolset that has been awaited, or an array of those");
    }
  }
  return { tools: tools.flat(), toolsets };
}

/** @internal */
export function toolbox(client: Client, scope: Scope, tools: Tools, options: ToolRules & wire.Tenant): wire.Toolbox {
  const { tenant = "", ceiling, authorize, trace, onImage, budget, allowEval } = options;
  const facts = { tenant, ceiling: ceiling ?? "destructive" };
  const decide = async ({ run, ...call }: wire.Authorization, invocation: Invocation): Promise<wire.Verdict> => {
    const answer = await authorize?.({ ...call, arguments: revive(call.arguments) }, new Context(facts, run, invocation));
    return answer === true ? "allow" : answer === "suspend" ? "suspend" : "refuse";
  };
  const show = ({ mimeType, data }: wire.Image) => onImage?.({ mimeType, data: new Uint8Array(Buffer.from(data, "base64")) });
  return {
    ...toolList(client, scope, facts, tools),
    ceiling,
    budget,
    allowEval,
    authorize: checkFunction("authorize", authorize) ? scope.func(decide, ToolError) : undefined,
    trace: listener(scope, "trace", trace),
    image: checkFunction("onImage", onImage) ? scope.listener("onImage", show) : undefined,
  };
}
