// The client of hutchd. The sidecar waits out that server's restarts.
import { Buffer } from "node:buffer";
import type { Client } from "./client.js";
import type { Answer, Method, Params } from "./connection.js";
import { checkObject, refuseRest, signalOf, withRest, type Abortable, type Adapted } from "./options.js";
import type { Job, JobRequest, JobServer, ListParams, Machine, MachineRequest, WaitParams } from "./protocol.js";
import type { Scope } from "./scope.js";
import { optionalWriter, writer, type Sink } from "./sink.js";
import { reader, type Source } from "./source.js";

export interface WaitOptions extends Adapted<Omit<WaitParams, "id" | "server">, { stdout: Sink; stderr: Sink }>, Abortable {}

export interface ListOptions extends Omit<ListParams, "server" | "cursor">, Abortable {}

/** @internal */
export class Hutchd {
  readonly #client: Client;
  readonly #server: JobServer;

  constructor(client: Client, server: JobServer) {
    this.#client = client;
    this.#server = { ...checkObject("the options", server) };
  }

  async call<M extends Method>(
    method: M,
    build: (scope: Scope) => Params<M>,
    options: Abortable | undefined,
  ): Promise<Answer<M>> {
    return this.#client.call(method, (scope) => withRest({ server: this.#server }, build(scope)), signalOf(options));
  }

  async *list<M extends "jobs.list" | "machines.list">(
    method: M,
    options: ListOptions,
  ): AsyncGenerator<Answer<M>["items"][number]> {
    const { signal, ...rest } = checkObject("the options", options);
    let cursor: string | undefined;
    do {
      const page = await this.call(method, () => withRest({ cursor }, rest), { signal });
      yield* page.items;
      cursor = page.next;
    } while (cursor);
  }
}

/** The jobs of a hutchd. They outlive this program, and that server's restarts. */
export class Jobs {
  /** Machines that last for many jobs. */
  readonly machines: Machines;
  readonly #hutchd: Hutchd;

  /** @internal */
  constructor(hutchd: Hutchd) {
    this.#hutchd = hutchd;
    this.machines = new Machines(hutchd);
  }

  /** Has a command run, and answers once the request is stored. A request with an id runs once, however often it is sent. */
  submit(request: JobRequest, options?: Abortable): Promise<Job> {
    return this.#hutchd.call("jobs.submit", () => ({ request }), options);
  }

  /** Gives a job's state now. */
  get(id: string, options?: Abortable): Promise<Job> {
    return this.#hutchd.call("jobs.get", () => ({ id }), options);
  }

  /** Waits until a job has finished. The signal ends only the wait. */
  async wait(id: string, options: WaitOptions = {}): Promise<Job> {
    const { signal, stdout, stderr, ...rest } = checkObject("the options", options);
    const build = (scope: Scope) =>
      withRest({ id, stdout: optionalWriter(scope, "stdout", stdout), stderr: optionalWriter(scope, "stderr", stderr) }, rest);
    return this.#hutchd.call("jobs.wait", build, { signal });
  }

  /** Submits a job and waits for it. The signal ends only the wait. */
  async run(request: JobRequest, options: WaitOptions = {}): Promise<Job> {
    const { signal, stdout, stderr, ...rest } = checkObject("the options", options);
    refuseRest(rest); // before anything runs
    const { id } = await this.submit(request, { signal });
    return this.wait(id, { signal, stdout, stderr });
  }

  /** Kills every process of a job, and answers once it has finished. */
  cancel(id: string, options?: Abortable): Promise<Job> {
    return this.#hutchd.call("jobs.cancel", () => ({ id }), options);
  }

  /** Deletes a finished job and its output. */
  async delete(id: string, options?: Abortable): Promise<void> {
    await this.#hutchd.call("jobs.delete", () => ({ id }), options);
  }

  /** Gives all jobs, newest first, and fetches each page as it is needed. */
  list(options: ListOptions = {}): AsyncIterableIterator<Job> {
    return this.#hutchd.list("jobs.list", options);
  }
}

/** The machines of a hutchd. */
export class Machines {
  readonly #hutchd: Hutchd;

  /** @internal */
  constructor(hutchd: Hutchd) {
    this.#hutchd = hutchd;
  }

  /** Makes a machine, and answers once it runs or has failed. */
  create(request: MachineRequest = {}, options?: Abortable): Promise<Machine> {
    return this.#hutchd.call("machines.create", () => ({ request }), options);
  }

  /** Gives a machine's state now. */
  get(id: string, options?: Abortable): Promise<Machine> {
    return this.#hutchd.call("machines.get", () => ({ id }), options);
  }

  /** Removes a machine, and fails its jobs that have not finished. */
  async delete(id: string, options?: Abortable): Promise<void> {
    await this.#hutchd.call("machines.delete", () => ({ id }), options);
  }

  /** Gives all machines, newest first, and fetches each page as it is needed. */
  list(options: ListOptions = {}): AsyncIterableIterator<Machine> {
    return this.#hutchd.list("machines.list", options);
  }

  /** Makes or replaces a machine's file, which appears whole or not at all. A string is the content, and no file's name. */
  async upload(id: string, path: string, source: Source, options?: Abortable): Promise<void> {
    await this.#hutchd.call("machines.upload", (scope) => ({ id, path, content: reader(scope, "the source", source) }), options);
  }

  /** Gives the bytes of a machine's file. */
  download(id: string, path: string, sink?: undefined, options?: Abortable): Promise<Uint8Array>;
  /** Copies a machine's file to a sink. */
  download(id: string, path: string, sink: Sink, options?: Abortable): Promise<void>;
  async download(id: string, path: string, sink?: Sink, options?: Abortable): Promise<Uint8Array | void> {
    const pieces: Buffer[] = [];
    const into = sink ?? ((piece: Buffer) => pieces.push(piece));
    await this.#hutchd.call("machines.download", (scope) => ({ id, path, content: writer(scope, "the sink", into) }), options);
    if (!sink) return Buffer.concat(pieces);
  }
}
