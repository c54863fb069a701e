// Reviewing, applying and discarding what runs have written to drafts.
import { Buffer } from "node:buffer";
import type { Client } from "./client.js";
import { invalid } from "./errors.js";
import { checkObject, hostPath, signalOf, withRest, type Abortable, type Adapted, type HostPath } from "./options.js";
import type * as wire from "./protocol.js";
import type { Scope } from "./scope.js";
import { writer, type Sink } from "./sink.js";

type Paths = readonly HostPath[];

export interface DiffOptions
  extends Adapted<Omit<wire.DiffParams, "name" | "output" | "raw">, { paths: Paths; dir: HostPath }>, Abortable {}

export interface StreamedDiffOptions extends DiffOptions, Pick<wire.DiffParams, "raw"> {
  /** Gets the diff piece by piece. */
  output: Sink;
}

export interface ApplyDraftOptions extends Adapted<Omit<wire.ApplyDraftParams, "name">, { paths: Paths }>, Abortable {}

/** The drafts of this user, which the CLI and every other program share. */
export class Drafts {
  readonly #client: Client;

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
  }

  /** Gives all drafts. */
  async list(options?: Abortable): Promise<wire.DraftInfo[]> {
    return (await this.#client.call("drafts.list", () => ({}), signalOf(options))).drafts;
  }

  /** Tells how a draft differs from the host's files, sorted by path. */
  async changes(name: string, options?: Abortable): Promise<wire.Change[]> {
    return (await this.#client.call("drafts.changes", () => ({ name }), signalOf(options))).changes;
  }

  /** Gives a draft's changes as a unified diff. */
  diff(name: string, options?: DiffOptions & { output?: undefined }): Promise<string>;
  /** Streams the diff, so that it need not fit in memory or be text. */
  diff(name: string, options: StreamedDiffOptions): Promise<void>;
  async diff(name: string, options: DiffOptions & { output?: Sink | undefined; raw?: boolean | undefined } = {}): Promise<string | void> {
    const { signal, paths, dir = ".", output, ...rest } = checkObject("the options", options);
    if (rest.raw && !output) throw invalid("raw needs output, since the bytes may not be text");
    const pieces: Buffer[] = [];
    const into = output ?? ((piece: Buffer) => pieces.push(piece));
    const build = (scope: Scope) =>
      withRest({ name, paths: hostPaths(paths), dir: hostPath("dir", dir), output: writer(scope, "output", into) }, rest);
    await this.#client.call("drafts.diff", build, signal);
    if (!output) return Buffer.concat(pieces).toString();
  }

  /** Makes a draft's changes in the host's files. On a conflict it changes nothing, and throws that code with the paths. */
  async apply(name: string, options: ApplyDraftOptions = {}): Promise<wire.Applied> {
    const { signal, paths, ...rest } = checkObject("the options", options);
    return this.#client.call("drafts.apply", () => withRest({ name, paths: hostPaths(paths) }, rest), signal);
  }

  /** Removes a draft, and leaves the host's files as they are. */
  async discard(name: string, options?: Abortable): Promise<void> {
    await this.#client.call("drafts.discard", () => ({ name }), signalOf(options));
  }
}

function hostPaths(paths: Paths | undefined): string[] | undefined {
  if (paths !== undefined && !Array.isArray(paths)) throw invalid("paths must be an array");
  return paths?.map((path: HostPath) => hostPath("each of paths", path));
}
