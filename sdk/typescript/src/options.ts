// What the options of many methods have in common.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { invalid } from "./errors.js";
import type { Func, Listener, SecretQuestion } from "./protocol.js";
import type { Scope } from "./scope.js";
import { hasGetters, isPlain } from "./values.js";

export type Awaitable<T> = T | PromiseLike<T>;

/** Some members of a message in another form. Each keeps its comment, and a member that has gone is an error. */
export type Adapted<Message, Forms extends { [Key in keyof Forms]: Key extends keyof Message ? unknown : never }> = {
  [Key in keyof Message]: Key extends keyof Forms
    ? Forms[Key] | (undefined extends Message[Key] ? undefined : never)
    : Message[Key];
};

/** A path on the host, or a file: URL. A relative one starts in the working directory at the time of the call. */
export type HostPath = string | URL;

/** The values of secrets, by name, or a function that gives one. Undefined means that there is none. */
export type Secrets =
  Readonly<Record<string, string | undefined>> | ((name: string, tenant: string) => Awaitable<string | null | undefined>);

export interface Abortable {
  /** Cancels the call, which still waits until its work has stopped. */
  signal?: AbortSignal | undefined;
}

/** A function that answers a question. Only true says yes. The signal is aborted when the answer is no longer wanted. */
export type Question<About> = (about: About, context: { readonly signal: AbortSignal }) => Awaitable<boolean>;

/**
 * Joins what we made of some options to the rest, which the sidecar checks. One of the rest must not take the place of
 * ours, nor be lost to it.
 * @internal
 */
export function withRest<const Own extends object, Rest extends object>(own: Own, rest: Rest): Own & Rest {
  for (const [name, value] of Object.entries(rest)) {
    if (value !== undefined && Object.hasOwn(own, name)) throw unknownOption(name);
  }
  return { ...rest, ...own };
}

/**
 * Refuses the options that are left over, where none of them would reach the sidecar.
 * @internal
 */
export function refuseRest(rest: object): void {
  for (const [name, value] of Object.entries(rest)) {
    if (value !== undefined) throw unknownOption(name);
  }
}

function unknownOption(name: string): Error {
  return invalid(`unknown option ${JSON.stringify(name)}`);
}

/** @internal */
export function checkObject<T>(name: string, value: T): T {
  if (typeof value !== "object" || value === null || Symbol.iterator in value) throw invalid(`${name} must be an object`);
  if (typeof (value as { then?: unknown }).then === "function") throw invalid(`${name} must not be a promise; await it`);
  if (value instanceof AbortSignal) throw invalid(`${name} must be an object, such as { signal }`);
  if (!isPlain(value) && hasGetters(value)) throw invalid(`${name} must be a plain object, since a class's getters would be lost`);
  return value;
}

/**
 * Gives the members of an object that offers functions to a guest. An instance is refused, since nothing at run time tells
 * its public methods from those that are private or inherited, or from the functions that it was given.
 * @internal
 */
export function offered(name: string, members: object): [name: string, member: unknown][] {
  if (isPlain(checkObject(name, members))) return Object.entries(members);
  throw invalid(
    `${name} is an instance of a class, whose private methods a guest could call too; list those that it may call, as in { get: (args) => store.get(args) }`,
  );
}

/** @internal */
export function checkFunction<T>(name: string, value: T | undefined): value is T {
  if (value !== undefined && typeof value !== "function") throw invalid(`${name} must be a function`);
  return value !== undefined;
}

/**
 * Gives the signal of options that may have nothing else.
 * @internal
 */
export function signalOf(options: Abortable = {}): AbortSignal | undefined {
  const { signal, ...rest } = checkObject("the options", options);
  refuseRest(rest);
  return signal;
}

/** @internal */
export function hostPath(name: string, path: HostPath): string {
  if (path instanceof URL && path.protocol === "file:") return fileURLToPath(path);
  if (typeof path !== "string" || path === "") throw invalid(`${name} must be a path or a file: URL`);
  return resolve(path);
}

/** @internal */
export function optionalPath(name: string, path: HostPath | undefined): string | undefined {
  return path === undefined ? undefined : hostPath(name, path);
}

/** @internal */
export function question<About>(scope: Scope, name: string, ask: Question<About> | undefined): Func<About, boolean> | undefined {
  if (!checkFunction(name, ask)) return undefined;
  return scope.func(async (about: About, { signal }) => (await ask(about, { signal })) === true);
}

/** @internal */
export function listener<Event>(
  scope: Scope,
  name: string,
  listen: ((event: Event) => unknown) | undefined,
): Listener<Event> | undefined {
  return checkFunction(name, listen) ? scope.listener(name, listen) : undefined;
}

/** @internal */
export function secretSource(scope: Scope, secrets: Secrets | undefined): Func<SecretQuestion, string | null> | undefined {
  if (secrets === undefined) return undefined;
  if (typeof secrets === "function")
    return scope.func(async ({ name, tenant = "" }: SecretQuestion) => (await secrets(name, tenant)) ?? null);
  checkObject("secrets", secrets);
  return scope.func(({ name }: SecretQuestion) => (Object.hasOwn(secrets, name) ? (secrets[name] ?? null) : null));
}
