// The tools that the sidecar holds: MCP servers, and the browser.
import type { Client } from "./client.js";
import { invalid } from "./errors.js";
import { checkObject, optionalPath, type Abortable, type Adapted, type HostPath } from "./options.js";
import type { BrowserParams, Handle, MCPParams } from "./protocol.js";
import { Remote } from "./remote.js";
import type { Scope } from "./scope.js";

export interface MCPOptions extends Adapted<MCPParams, { file: HostPath }>, Abortable {}

export interface BrowserOptions extends BrowserParams, Abortable {}

/** Tools to give to any number of scripts, alone or in an array with others. */
export class Toolset implements AsyncDisposable {
  readonly #remote: Remote;

  /** @internal */
  constructor(remote: Remote) {
    this.#remote = remote;
  }

  /** @internal */
  handleIn(client: Client, scope: Scope): Handle {
    if (this.#remote.client !== client) throw invalid("the toolset belongs to another open(); make one with this");
    return scope.use(this.#remote);
  }

  /** Ends its processes and connections. It may be repeated. */
  close(): Promise<void> {
    return this.#remote.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/** The tools of MCP servers, each in the namespace of its server's name. */
export class MCPServers extends Toolset {
  /** What an operator should know of the servers. */
  readonly warnings: readonly string[];

  /** @internal */
  constructor(remote: Remote, warnings: string[]) {
    super(remote);
    this.warnings = warnings;
  }
}

/** @internal */
export async function connectMCP(client: Client, given: HostPath | MCPOptions): Promise<MCPServers> {
  const options: MCPOptions =
    typeof given === "string" || given instanceof URL ? { file: given } : checkObject("the options", given);
  const { signal, file, ...rest } = options;
  const [remote, { warnings }] = await Remote.open(
    client,
    "mcp.connect",
    () => ({ ...rest, file: optionalPath("file", file) }),
    signal,
  );
  return new MCPServers(remote, warnings);
}

/** @internal */
export async function openBrowser(client: Client, options: BrowserOptions): Promise<Toolset> {
  const { signal, ...rest } = checkObject("the options", options);
  const [remote] = await Remote.open(client, "browser.open", () => rest, signal);
  return new Toolset(remote);
}
