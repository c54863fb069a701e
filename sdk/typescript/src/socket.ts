// A connection to a port inside a session.
import { Duplex } from "node:stream";
import { clearTimeout, setTimeout } from "node:timers";
import type { Child } from "./child.js";
import { HutchError, ignore } from "./errors.js";
import type * as node from "./node-types.js";
import { HIGH_WATER_MARK, Inlet, Outlet } from "./pipes.js";
import type { DialParams, Piece } from "./protocol.js";
import type { Remote } from "./remote.js";
import type { Scope } from "./scope.js";
import { reader } from "./source.js";

/** A connection into a session. It has as much of a net.Socket as an HTTP client or its agent needs. */
export type Socket = node.Duplex & {
  /** Emits timeout after so long with no data either way. Zero turns that off. */
  setTimeout(ms: number, listener?: () => void): Socket;
  /** Does nothing. */
  setNoDelay(noDelay?: boolean): Socket;
  /** Does nothing. */
  setKeepAlive(enable?: boolean, delay?: number): Socket;
  /** Undoes unref. */
  ref(): Socket;
  /** Lets the program exit while the connection is open. */
  unref(): Socket;
};

/** @internal */
export function dial(session: Remote, port: number, signal: AbortSignal | undefined): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = new SessionSocket();
    let connected = false;
    const build = (scope: Scope): DialParams => ({
      handle: scope.use(session),
      port,
      ...socket.bind(scope),
      connected: scope.func((_, { connection }) => {
        connected = true;
        socket.child = connection.child;
        resolve(socket);
      }),
    });
    session.client.call("session.dial", build, signal).then(
      () =>
        connected
          ? socket.finish()
          : reject(new HutchError("unreachable", `the connection to port ${port} ended before it began`)),
      (error: Error) => (connected ? socket.finish(error) : reject(error)),
    );
  });
}

class SessionSocket extends Duplex {
  /** It is there for as long as the request is in flight, which keeps the parent alive. */
  child: Child | undefined;

  readonly #inlet: Inlet;
  readonly #outlet: Outlet;
  #scope: Scope | undefined;
  #referenced = true;
  #received = false;
  #timer: NodeJS.Timeout | undefined;

  constructor() {
    const inlet = new Inlet();
    const outlet = new Outlet();
    super({ ...inlet.methods, read: outlet.resume, highWaterMark: HIGH_WATER_MARK, allowHalfOpen: false });
    this.#inlet = inlet;
    this.#outlet = outlet;
    this.on("error", ignore); // closing the session must not end a program that has forgotten a connection
  }

  bind(scope: Scope): Pick<DialParams, "send" | "receive"> {
    this.#scope = scope;
    return {
      send: reader(scope, "the connection", this.#sent()),
      receive: scope.func((piece: Piece) => {
        this.#timer?.refresh();
        if (piece.data) return this.#outlet.take(this, piece);
        this.#received = true;
        this.push(null);
        return {};
      }),
    };
  }

  async *#sent(): AsyncGenerator<Buffer> {
    for await (const data of this.#inlet) {
      this.#timer?.refresh();
      yield data;
    }
  }

  /** Takes the end of the request. What has been received in full can still be read. */
  finish(error?: Error): void {
    this.ref();
    this.child = undefined;
    if (error && !(this.#received && this.writableLength === 0)) return void this.destroy(error);
    this.push(null);
    this.end();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.#timer);
    // After a clean end the last data may still be on its way to the guest.
    if (!this.writableFinished || !this.#received) this.#scope?.cancel?.();
    this.#outlet.resume();
    this.#inlet.drop();
    done(error);
  }

  setTimeout(ms: number, listener?: () => void): this {
    clearTimeout(this.#timer);
    this.#timer = ms > 0 && !this.destroyed ? setTimeout(() => this.emit("timeout"), ms).unref() : undefined;
    if (listener) this[ms > 0 ? "once" : "off"]("timeout", listener);
    return this;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  ref(): this {
    if (!this.#referenced) this.child?.hold();
    this.#referenced = true;
    return this;
  }

  unref(): this {
    if (this.#referenced) this.child?.release();
    this.#referenced = false;
    return this;
  }
}
