import process from "node:process";
import { findBinary } from "./binary.js";
import { Client } from "./client.js";
import { run, type RunOptions } from "./command.js";
import { Drafts } from "./drafts.js";
import { invalid } from "./errors.js";
import { Images } from "./images.js";
import { Hutchd, Jobs } from "./jobs.js";
import { checkObject, hostPath, optionalPath, secretSource, withRest } from "./options.js";
import type { Abortable, Adapted, Awaitable, HostPath, Secrets } from "./options.js";
import type { ApiOptions } from "./plugin-api.js";
import { Plugin, declareApi, readManifest, type ManifestOptions, type PluginOptions } from "./plugin.js";
import { spawn, type Process } from "./process.js";
import type * as wire from "./protocol.js";
import { VERSION } from "./protocol.js";
import type { Result } from "./result.js";
import type { Variables } from "./sandbox.js";
import type { Schema } from "./schema.js";
import { Scope } from "./scope.js";
import { compile, declareTools, runScript } from "./script.js";
import type { Compilation, CompileOptions, DeclarationOptions, ScriptOptions } from "./script.js";
import { Session, type SessionOptions } from "./session.js";
import { apply, render, type ApplyOptions, type RenderOptions } from "./template.js";
import type { Tools } from "./toolbox.js";
import { connectMCP, openBrowser, type BrowserOptions, type MCPOptions, type MCPServers, type Toolset } from "./toolset.js";

/** A policy in three layers. A key of a later one replaces the same key of an earlier one. */
export type PolicySource = Adapted<wire.PolicySource, { policyFile: HostPath }>;

export interface OpenOptions extends Adapted<
  Omit<wire.OpenParams, "protocol" | "provide" | "policy">,
  { policyFile: HostPath; secrets: Secrets }
> {
  /**
   * The ceiling: a run may narrow it, and can never widen it. A function gives each run's, by its tenant. If that fails,
   * the run gets the strictest policy, and its report says so.
   */
  policy?: wire.Policy | ((tenant: string) => Awaitable<wire.Policy>) | undefined;
  /** The hutch binary, in place of the platform package's, HUTCH_BIN and PATH. */
  binary?: HostPath | undefined;
  /** The environment of the hutch process, in place of this one's. A guest gets only what the policy passes. */
  env?: Variables | undefined;
  /** Cancels the opening, and has no effect after it. */
  signal?: AbortSignal | undefined;
}

/** Starts a hutch process. One is enough for a program: it serves any number of calls at once. */
export async function open(options: OpenOptions = {}): Promise<Hutch> {
  const { binary, env = process.env, signal, policy, policyFile, secrets, ...rest } = checkObject("the options", options);
  const launch = {
    binary: findBinary(binary === undefined || typeof binary === "string" ? binary : hostPath("binary", binary)),
    cwd: process.cwd(),
    env: { ...checkObject("env", env) },
  };
  const client = new Client(launch, (scope) => {
    const own = {
      protocol: VERSION,
      policy: typeof policy === "function" ? undefined : policy,
      provide: typeof policy === "function" ? provider(scope, policy) : undefined,
      policyFile: optionalPath("policyFile", policyFile),
      secrets: secretSource(scope, secrets),
    };
    return withRest(own, rest);
  });
  try {
    return await client.perform(new Scope(client.registry), signal, () => Promise.resolve(new Hutch(client)));
  } catch (error) {
    await client.close();
    throw error;
  }
}

function provider(scope: Scope, policyOf: (tenant: string) => Awaitable<wire.Policy>): wire.Func<wire.Tenant, wire.Policy> {
  return scope.func(async ({ tenant = "" }: wire.Tenant) => {
    const policy = await policyOf(tenant);
    if (!policy) throw invalid(`the policy function gave no policy for the tenant ${JSON.stringify(tenant)}`);
    return policy;
  });
}

/**
 * A runner, in a child process. That keeps this program alive only while a call is in flight, and dies with it. If it is
 * killed, calls in flight throw the code lost, and the next call starts another.
 */
export class Hutch implements AsyncDisposable {
  /** What runs with the option draft have written, in place of the host's files. */
  readonly drafts: Drafts;
  /** What the option image can name. */
  readonly images: Images;
  readonly #client: Client;

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
    this.drafts = new Drafts(client);
    this.images = new Images(client);
  }

  /** The binary's release. */
  get version(): string {
    return this.#client.version;
  }

  /** The id of the hutch process. It is undefined while there is none. */
  get pid(): number | undefined {
    return this.#client.pid;
  }

  /** Runs a command in a sandbox of its own. One that fails, is refused or is canceled gives a Result too. */
  run(args: readonly string[], options: RunOptions = {}): Promise<Result<null>> {
    return run(this.#client, { args, options });
  }

  /** Starts a command in a sandbox of its own, and gives its streams. */
  spawn(args: readonly string[], options: RunOptions = {}): Process {
    return spawn(this.#client, { args, options });
  }

  /** Starts one sandbox for many commands. A refusal is an error with a run's code. */
  session(options: SessionOptions = {}): Promise<Session> {
    return Session.open(this.#client, options);
  }

  /** Reads and checks a policy, as for a tenant's ceiling. */
  async loadPolicy(options: PolicySource & Abortable = {}): Promise<wire.Policy> {
    const { signal, policyFile, ...rest } = checkObject("the options", options);
    return this.#client.call("policy.load", () => ({ ...rest, policyFile: optionalPath("policyFile", policyFile) }), signal);
  }

  /** Runs a script in a sandbox of its own. One that fails gives a Result too. */
  script<Value = unknown>(options: ScriptOptions): Promise<Result<Value>> {
    return runScript(this.#client, options);
  }

  /** Checks a script in a sandbox without running any of it, and keeps it for many runs. */
  compile(options: CompileOptions): Promise<Compilation> {
    return compile(this.#client, options);
  }

  /** Gives TypeScript that declares tools, for a model's prompt or an author's editor. */
  declarations(tools: Tools = {}, options: DeclarationOptions = {}): Promise<string> {
    return declareTools(this.#client, tools, options);
  }

  /** Starts or dials MCP servers. A file names programs to run on the host, so it must be one that you trust. */
  mcp(servers: HostPath | MCPOptions): Promise<MCPServers> {
    return connectMCP(this.#client, servers);
  }

  /** Gives tools that drive one Chromium, which their first call starts. */
  browser(options: BrowserOptions): Promise<Toolset> {
    return openBrowser(this.#client, options);
  }

  /** Loads the plugin in a folder, and answers once its hooks are known. */
  plugin(dir: HostPath, options: PluginOptions = {}): Promise<Plugin> {
    return Plugin.load(this.#client, dir, options);
  }

  /** Reads and checks a plugin's manifest, and runs nothing. */
  pluginManifest(dir: HostPath, options: ManifestOptions = {}): Promise<wire.Manifest> {
    return readManifest(this.#client, dir, options);
  }

  /** Gives a TypeScript declaration file for the authors of plugins. */
  pluginDeclarations(options: ApiOptions & Abortable = {}): Promise<string> {
    return declareApi(this.#client, options);
  }

  /** Replaces each {{ expression }} in a text by its value. */
  render(text: string, context?: unknown, options: RenderOptions = {}): Promise<string> {
    return render(this.#client, { text, context }, options);
  }

  /** Gives a copy of a configuration, with the fields that its schema marks rendered, and their secrets resolved. */
  applyTemplates<Config>(schema: Schema, config: Config, context?: unknown, options: ApplyOptions = {}): Promise<Config> {
    return apply(this.#client, { schema, config, context }, options) as Promise<Config>;
  }

  /** Gives a client of a hutchd. Without a url that is HUTCH_URL with HUTCH_TOKEN, or else the one on this machine. */
  jobs(server: wire.JobServer = {}): Jobs {
    return new Jobs(new Hutchd(this.#client, server));
  }

  /** Ends the process and all that it holds, and waits until it has gone. Calls in flight throw. This may be repeated. */
  close(): Promise<void> {
    return this.#client.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
