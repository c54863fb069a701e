// The application's own tools.
import { ToolError, invalid } from "./errors.js";
import { checkFunction, checkObject, offered, withRest, type Awaitable } from "./options.js";
import type * as wire from "./protocol.js";
import { jsonSchemaOf, parserOf, type Schema } from "./schema.js";
import type { Invocation, Scope } from "./scope.js";
import { Context, type RunFacts, type ToolContext } from "./tool-context.js";
import { isPlain, revive } from "./values.js";

/** Arguments that no schema describes. They are whatever the script passed, so check them. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- so that a tool may destructure them, or declare their type
export type Unchecked = any;

/** A tool with no description or schema. It counts as destructive. */
export type ToolFunction<Args = Unchecked> = (args: Args, context: ToolContext) => unknown;

/** A function that a script may call, as `await namespace.name(args)`, and what hutch is to know of it. */
export interface Tool<Args = Unchecked> extends Omit<wire.Tool, "namespace" | "name" | "input" | "output" | "classify" | "call"> {
  /** A JSON Schema that the arguments must fit, or a schema of zod's, which also parses them and gives them their type. */
  input?: Schema<Args> | undefined;
  /** Describes the result, for the declarations. */
  output?: Schema | undefined;
  /** Tells calls apart by their arguments. If it fails, the call counts as destructive. */
  classify?: ((args: Args) => Awaitable<wire.Classification | wire.Effect>) | undefined;
  /** Does the work. Its exception is thrown in the script. */
  call: ToolFunction<Args>;
}

/** Every function has a `call` of its own, which would leave the arguments of a described tool's without a type. */
interface BareTool {
  (args: Unchecked, context: ToolContext): unknown;
  call: ToolFunction;
}

/** Tools by name, in a plain object. `object` admits one whose type is an interface. */
export type Namespace = Readonly<Record<string, BareTool | Tool>> | object;

/** The tools that tool() has seen. They are never taken for a namespace, or for its state. */
const declared = new WeakSet<object>();

/** Describes a tool. With a schema of zod's as its input, the arguments of `call` have that type. */
export function tool<Args = Unchecked>(definition: Tool<Args>): Tool<Args> {
  if (typeof checkObject("a tool", definition).call !== "function") throw invalid("a tool needs a function named call");
  jsonSchemaOf("the tool's input", definition.input, "input");
  declared.add(definition);
  return definition;
}

/**
 * Gives the tools of a namespace. Its other members are its own state, which the tools reach by `this`.
 * @internal
 */
export function toolsOf(scope: Scope, facts: RunFacts, namespace: string, members: Namespace): wire.Tool[] {
  if (typeof members === "function" || declared.has(members)) {
    throw invalid(`the tool ${namespace} needs a namespace, as in tools: { app: { ${namespace} } }`);
  }
  const tools: wire.Tool[] = [];
  for (const [name, member] of offered(`the namespace ${namespace}`, members)) {
    if (typeof member === "function") {
      tools.push(toolParams(scope, facts, { namespace, name }, { call: (member as ToolFunction).bind(members) }));
    } else if (declared.has(member as object) || meansATool(member)) {
      tools.push(toolParams(scope, facts, { namespace, name }, member as Tool));
    }
  }
  if (tools.length === 0 && Object.values(members).some(Boolean)) {
    throw invalid(`the namespace ${namespace} has no tool: each must be a function, or have one named call`);
  }
  return tools;
}

function meansATool(member: unknown): boolean {
  return (
    isPlain(member) &&
    ("call" in member || "effect" in member || Object.values(member).some((value) => typeof value === "function"))
  );
}

function toolParams(scope: Scope, facts: RunFacts, names: Pick<wire.Tool, "namespace" | "name">, definition: Tool): wire.Tool {
  const { input, output, classify, call, checksInput, ...rest } = definition;
  const title = `${names.namespace}.${names.name}`;
  if (typeof call !== "function")
    throw invalid(`${title} is no tool: it must be a function, or have one named call; namespaces do not nest`);
  const parse = parserOf(input, (faults) => new ToolError("invalid_arguments", `the arguments are not valid: ${faults}`));

  const serve = async ({ run, arguments: given }: wire.ToolCall, invocation: Invocation) => {
    const args = parse ? await parse(revive(given)) : revive(given);
    const context = new Context(facts, run, invocation);
    try {
      return await call.call(definition, args, context);
    } finally {
      if (context.attached) await context.attached;
    }
  };
  const judge = async (given: unknown): Promise<wire.Classification> => {
    const verdict = await classify!.call(definition, parse ? await parse(revive(given)) : revive(given));
    return typeof verdict === "string" ? { effect: verdict } : verdict;
  };
  const own = {
    ...names,
    input: jsonSchemaOf(`the input of ${title}`, input, "input"),
    output: jsonSchemaOf(`the output of ${title}`, output, "output"),
    checksInput: checksInput ?? (parse && true),
    classify: checkFunction(`classify of ${title}`, classify) ? scope.func<unknown, wire.Classification>(judge) : undefined,
    call: scope.func<wire.ToolCall, unknown>(serve, ToolError),
  };
  return withRest(own, rest);
}
