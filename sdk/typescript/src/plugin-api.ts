// The methods that an application offers to plugins.
import { PluginError, invalid } from "./errors.js";
import { checkFunction, checkObject, offered, withRest, type Adapted } from "./options.js";
import type * as wire from "./protocol.js";
import { jsonSchemaOf, parserOf, type Schema } from "./schema.js";
import type { Invocation, Scope } from "./scope.js";
import type { Unchecked } from "./tool.js";
import { revive } from "./values.js";

/** Whom a method runs for, by the host's own record. It is the method's `this`. */
export interface Caller extends Readonly<Omit<wire.APICall, "arguments">> {
  /** It is aborted if the hook's call ends during the method's. */
  readonly signal: AbortSignal;
}

/** A function that a plugin calls as `await api.name(...args)`. */
export type ApiFunction = (this: Caller, ...args: Unchecked[]) => unknown;

/** One argument of a method. A schema of zod's also parses it. */
export type ApiParam = Adapted<wire.APIParam, { schema: Schema }>;

/** A method, and what hutch is to know of it. */
export type ApiMethod = Adapted<Omit<wire.APIMethod, "name">, { params: readonly ApiParam[]; result: Schema; call: ApiFunction }>;

/** Every function has a `call` of its own, which would leave the arguments of a described method's without a type. */
interface BareMethod {
  (this: Caller, ...args: Unchecked[]): unknown;
  call: ApiFunction;
}

/** Methods by name, in a plain object. `object` admits one whose type is an interface. */
export type Api<Method = BareMethod | ApiMethod> = Readonly<Record<string, Method>> | object;

/** What a plugin may call. */
export type ApiOptions = Adapted<wire.PluginAPI, { api: Api }>;

type ApiFunc = wire.Func<wire.APICall, unknown>;
type Parser = ReturnType<typeof parserOf>;

/**
 * The methods of one plugin, as they were at its load.
 * @internal
 */
export class ApiTable {
  readonly #methods = new Map<string, { params: wire.APIMethod; call: ApiFunction | undefined; parsers: Parser[] }>();

  constructor(api: Api = {}) {
    for (const [name, member] of methodsOf(api)) {
      const method: ApiMethod =
        typeof member === "function" ? { call: member as ApiFunction } : checkObject(`the method ${name}`, member as ApiMethod);
      const { params, result, call, checksInput, ...rest } = method;
      checkFunction(`call of the method ${name}`, call);
      if (params !== undefined && typeof params?.map !== "function")
        throw invalid(`params of the method ${name} must be an array of { name, schema }`);
      const parsers = (params ?? []).map((param) => paramParser(name, param));
      const own = {
        name,
        checksInput: checksInput ?? (parsers.some(Boolean) || undefined),
        params: params?.map((param) => ({
          ...param,
          schema: jsonSchemaOf(`the schema of ${name}'s ${param.name}`, param.schema, "input"),
        })),
        result: jsonSchemaOf(`the result of ${name}`, result, "output"),
      };
      this.#methods.set(name, { params: withRest(own, rest), call, parsers: parsers.some(Boolean) ? parsers : [] });
    }
  }

  /** Gives the methods, for a load or for the declarations. */
  declare(scope: Scope): wire.APIMethod[] {
    return Array.from(this.#methods.values(), ({ params, call, parsers }) => ({
      ...params,
      call: call && serve(scope, call, parsers),
    }));
  }

  /**
   * Gives the functions of one call of a hook: its own, and those of the load again, so that these too run in the
   * asynchronous context of that call.
   */
  bind(scope: Scope, own: Api<ApiFunction> = {}): Record<string, ApiFunc> {
    const calls = new Map(Array.from(this.#methods, ([name, { call }]) => [name, call]));
    for (const [name, call] of methodsOf(own)) {
      if (checkFunction(`the method ${name}`, call)) calls.set(name, call as ApiFunction);
    }
    return Object.fromEntries(
      [...calls].flatMap(([name, call]) => (call ? [[name, serve(scope, call, this.#methods.get(name)?.parsers ?? [])]] : [])),
    );
  }
}

function methodsOf(api: Api): [string, unknown][] {
  return offered("api", api).filter(([, member]) => member !== undefined);
}

function paramParser(method: string, { name, schema, optional }: ApiParam): Parser {
  const parse = parserOf(
    schema,
    (faults) => new PluginError("INVALID", `${method}: the argument ${name} is not valid: ${faults}`),
  );
  if (!parse || !optional) return parse;
  // One that is left out arrives as null if others follow. It gets the schema's default, if there is one.
  return (value) =>
    value === undefined || value === null
      ? parse(value)
          .catch(() => parse(undefined))
          .catch(() => undefined)
      : parse(value);
}

function serve(scope: Scope, call: ApiFunction, parsers: Parser[]): ApiFunc {
  const answer = async ({ arguments: given, plugin, tenant, hook }: wire.APICall, invocation: Invocation) => {
    const args = given.map(revive);
    for (const [index, parse] of parsers.entries()) {
      if (parse) args[index] = await parse(args[index]);
    }
    const caller: Caller = {
      plugin,
      tenant,
      hook,
      get signal() {
        return invocation.signal;
      },
    };
    return call.apply(caller, args);
  };
  return scope.func(answer, PluginError);
}
