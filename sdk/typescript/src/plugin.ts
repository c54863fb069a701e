import type { Client } from "./client.js";
import { Aborted, PluginError, invalid } from "./errors.js";
import { checkFunction, checkObject, hostPath, listener, optionalPath, question, signalOf, withRest } from "./options.js";
import type { Abortable, Adapted, HostPath, Question } from "./options.js";
import { ApiTable, type Api, type ApiFunction, type ApiOptions } from "./plugin-api.js";
import type * as wire from "./protocol.js";
import { Remote } from "./remote.js";
import type { Scope } from "./scope.js";
import { revive } from "./values.js";

/** Keeps the files that the host has fetched for plugins with the download capability. */
export type Vault = Adapted<wire.Vault, { dir: HostPath; consent: Question<wire.Download> }>;

interface PluginForms {
  api: Api;
  grant: readonly string[] | Question<string>;
  vault: Vault;
  onEvent: (event: wire.PluginEvent) => unknown;
  onLog: (line: wire.PluginLog) => unknown;
}

export interface PluginOptions extends Adapted<Omit<wire.PluginParams, "dir">, PluginForms> {
  /** Cancels the load, and has no effect after it. */
  signal?: AbortSignal | undefined;
}

export interface PluginCallOptions
  extends
    Adapted<Omit<wire.PluginCallParams, "handle" | "hook" | "input">, { api: Api<ApiFunction>; resource: HostPath }>,
    Abortable {}

export interface ManifestOptions extends Omit<wire.ManifestParams, "dir">, Abortable {}

/** A plugin that has been loaded. If the hutch process is lost, its next use loads it again. */
export class Plugin implements AsyncDisposable {
  /** The id in its manifest. */
  readonly id: string;
  readonly #remote: Remote;
  readonly #api: ApiTable;

  private constructor(remote: Remote, api: ApiTable, id: string) {
    this.#remote = remote;
    this.#api = api;
    this.id = id;
    // As in a reload: another id has another vault, and the grants were not meant for it.
    remote.verify = ({ status: { manifest } }: wire.PluginLoaded) => {
      if (manifest.id === id) return;
      throw new PluginError("INVALID", `the folder of the plugin ${id} now holds ${manifest.id}; close it, and load it anew`);
    };
  }

  /** @internal */
  static async load(client: Client, dir: HostPath, options: PluginOptions): Promise<Plugin> {
    const { signal, api, grant, vault, onEvent, onLog, ...rest } = checkObject("the options", options);
    const table = new ApiTable(api);
    const log = (line: wire.PluginLog) => onLog?.(line.fields === undefined ? line : { ...line, fields: revive(line.fields) });
    const build = (scope: Scope): wire.PluginParams => {
      const own = {
        dir: hostPath("the plugin's folder", dir),
        api: table.declare(scope),
        grant: grantParams(scope, grant),
        vault: vault === undefined ? undefined : vaultParams(scope, vault),
        onEvent: listener(scope, "onEvent", onEvent),
        onLog: checkFunction("onLog", onLog) ? scope.listener("onLog", log) : undefined,
      };
      return withRest(own, rest);
    };
    const [remote, { status }] = await Remote.open(client, "plugin.load", build, signal).catch(rethrow);
    return new Plugin(remote, table, status.manifest.id);
  }

  /** Calls a hook and gives its value, or throws a PluginError. Value is your word for that value: nothing checks it. */
  async call<Value = unknown>(hook: string, input?: unknown, options: PluginCallOptions = {}): Promise<Value> {
    const { signal, api, resource, ...rest } = checkObject("the options", options);
    const build = (scope: Scope): wire.PluginCallParams =>
      withRest(
        {
          handle: scope.use(this.#remote),
          hook,
          input,
          api: this.#api.bind(scope, api),
          resource: optionalPath("resource", resource),
        },
        rest,
      );
    return revive(await this.#remote.client.call("plugin.call", build, signal).catch(rethrow)) as Value;
  }

  /** Describes the plugin now. */
  status(options?: Abortable): Promise<wire.PluginStatus> {
    return this.#ask("plugin.status", options);
  }

  /** Loads what is in the plugin's folder now. If that fails, the old version stays. */
  reload(options?: Abortable): Promise<wire.PluginStatus> {
    return this.#ask("plugin.reload", options);
  }

  /** Kills its processes and forgets its crashes. The next call starts it again. */
  async stop(options?: Abortable): Promise<void> {
    await this.#ask("plugin.stop", options);
  }

  /** Unloads it, and fails its calls in flight. This may be repeated. */
  close(): Promise<void> {
    return this.#remote.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #ask<M extends "plugin.status" | "plugin.reload" | "plugin.stop">(
    method: M,
    options?: Abortable,
  ): Promise<wire.Methods[M]["result"]> {
    return this.#remote.client.call(method, (scope) => ({ handle: scope.use(this.#remote) }), signalOf(options)).catch(rethrow);
  }
}

/** Gives a cancel the same form, whether it came before the request or during it. */
function rethrow(error: unknown): never {
  throw error instanceof Aborted ? new PluginError("CANCELED", error.message, { cause: error.cause }) : error;
}

function grantParams(scope: Scope, grant: PluginOptions["grant"]): wire.PluginParams["grant"] {
  if (grant === undefined) return undefined;
  if (typeof grant === "function") return question(scope, "grant", ({ text }: wire.Text, context) => grant(text, context));
  if (!Array.isArray(grant)) throw invalid("grant must be an array of capabilities, or a function");
  const granted = new Set(grant);
  return scope.func(({ text }: wire.Text) => granted.has(text));
}

function vaultParams(scope: Scope, vault: Vault): wire.Vault {
  const { dir, consent, ...rest } = checkObject("vault", vault);
  return { ...rest, dir: hostPath("vault.dir", dir), consent: question(scope, "vault.consent", consent) };
}

/** @internal */
export async function readManifest(client: Client, dir: HostPath, options: ManifestOptions): Promise<wire.Manifest> {
  const { signal, ...rest } = checkObject("the options", options);
  return client.call("plugin.manifest", () => withRest({ dir: hostPath("the plugin's folder", dir) }, rest), signal);
}

/** @internal */
export async function declareApi(client: Client, options: ApiOptions & Abortable): Promise<string> {
  const { signal, api, ...rest } = checkObject("the options", options);
  return (await client.call("plugin.declarations", (scope) => ({ ...rest, api: new ApiTable(api).declare(scope) }), signal)).text;
}
