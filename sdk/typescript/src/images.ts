// The store of images.
import type { Client } from "./client.js";
import { checkObject, hostPath, listener, signalOf, withRest, type Abortable, type Adapted, type HostPath } from "./options.js";
import type * as wire from "./protocol.js";

export interface PullOptions
  extends Adapted<Omit<wire.PullParams, "name">, { onProgress: (progress: wire.PullProgress) => unknown }>, Abortable {}

export interface LoadOptions extends Omit<wire.LoadParams, "file">, Abortable {}

/** The images of this user, which the CLI and every other program share. */
export class Images {
  readonly #client: Client;

  /** @internal */
  constructor(client: Client) {
    this.#client = client;
  }

  /** Fetches an image from its registry, even if one of that name is stored. */
  async pull(name: string, options: PullOptions = {}): Promise<wire.StoredImage> {
    const { signal, onProgress, ...rest } = checkObject("the options", options);
    return this.#client.call(
      "images.pull",
      (scope) => withRest({ name, onProgress: listener(scope, "onProgress", onProgress) }, rest),
      signal,
    );
  }

  /** Stores the images in a file of `docker save`, or in an OCI layout. */
  async load(file: HostPath, options: LoadOptions = {}): Promise<wire.StoredImage[]> {
    const { signal, ...rest } = checkObject("the options", options);
    return (await this.#client.call("images.load", () => withRest({ file: hostPath("file", file) }, rest), signal)).images;
  }

  /** Gives all stored images. */
  async list(options?: Abortable): Promise<wire.StoredImage[]> {
    return (await this.#client.call("images.list", () => ({}), signalOf(options))).images;
  }

  /** Removes an image. Sandboxes that run in it go on. */
  async remove(name: string, options?: Abortable): Promise<void> {
    await this.#client.call("images.remove", () => ({ name }), signalOf(options));
  }

  /** Makes a new image of what a draft's runs have changed in theirs. */
  async commit(draft: string, name: string, options?: Abortable): Promise<wire.StoredImage> {
    return this.#client.call("images.commit", () => ({ draft, name }), signalOf(options));
  }
}
