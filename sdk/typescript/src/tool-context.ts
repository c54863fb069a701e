// What a tool and an authorizer are given besides the call.
import { ToolError, ignore, invalid, type HutchError } from "./errors.js";
import type { Adapted, Awaitable } from "./options.js";
import type * as wire from "./protocol.js";
import type { Invocation } from "./scope.js";
import { bytesOf } from "./values.js";

/** A picture that a tool shows to whoever ran the script. It does not pass through the guest. */
export type Image = Adapted<wire.Image, { data: Uint8Array }>;

export interface CallContext {
  /** It is aborted if the run ends or is canceled during the call. */
  readonly signal: AbortSignal;
  /** The run's tenant, or the empty string. */
  readonly tenant: string;
  /** Keeps the time that `wait` takes, such as a person's, from counting against the run's limit. */
  readonly stopClock: <T>(wait: () => Awaitable<T>) => Promise<T>;
}

export interface ToolContext extends CallContext {
  /** The most that a call of this run may do. */
  readonly ceiling: wire.Effect;
  /** Gives a picture to the run's onImage. It fails beyond the budget. */
  readonly attach: (image: Image) => Promise<void>;
}

/** @internal */
export interface RunFacts {
  tenant: string;
  ceiling: wire.Effect;
}

/**
 * Its functions are getters, so that they can be destructured and cost nothing in a call that does not use them.
 * @internal
 */
export class Context implements ToolContext {
  readonly tenant: string;
  readonly ceiling: wire.Effect;
  readonly #run: wire.Handle;
  readonly #invocation: Invocation;
  #attached: Promise<unknown> | undefined;

  constructor({ tenant, ceiling }: RunFacts, run: wire.Handle, invocation: Invocation) {
    this.tenant = tenant;
    this.ceiling = ceiling;
    this.#run = run;
    this.#invocation = invocation;
  }

  /** It resolves once the pictures so far have arrived, whether the tool awaited them or not. */
  get attached(): Promise<unknown> | undefined {
    return this.#attached;
  }

  get signal(): AbortSignal {
    return this.#invocation.signal;
  }

  get attach(): ToolContext["attach"] {
    return (image) => {
      const data = bytesOf(image?.data)?.toString("base64");
      if (data === undefined) throw invalid("an image's data must be a Uint8Array");
      const params = { run: this.#run, image: { mimeType: image.mimeType, data } };
      const sent = Promise.resolve(this.#attached)
        .then(() => this.#invocation.connection.request("tool.attach", params))
        .then(ignore, ({ code, message }: HutchError) => Promise.reject(new ToolError(code, message)));
      this.#attached = sent.catch(ignore);
      return sent;
    };
  }

  get stopClock(): ToolContext["stopClock"] {
    return async (wait) => {
      const { connection } = this.#invocation;
      const stop = await connection.request("tool.stopClock", { run: this.#run });
      try {
        return await wait();
      } finally {
        await connection.request("close", stop).catch(ignore);
      }
    };
  }
}
