// MessageChannel and BroadcastChannel, within one script. An open one doesn't keep the script going; a message on its way does.
"use strict";

const events = require("./events.cjs");
const { structuredClone } = require("./clone.cjs");
const { setImmediate } = require("./timers.cjs");

const { Event, EventTarget, INTERNAL, checkInit, checkInternal, defineHandler, domException, fire, typeError } = events;

class MessageEvent extends Event {
  #init;

  /**
   * @param {string} type
   * @param {events.EventInit & { data?: unknown, origin?: string, lastEventId?: string, source?: unknown, ports?: MessagePort[] }} [init]
   */
  constructor(type, init) {
    super(type, init);
    const { data = null, origin = "", lastEventId = "", source = null, ports = [] } = checkInit(init);
    this.#init = { data, origin: `${origin}`, lastEventId: `${lastEventId}`, source, ports: Object.freeze([...ports]) };
    if (![source ?? [], this.#init.ports].flat().every((port) => port instanceof MessagePort)) {
      throw new TypeError("The source and the ports of a MessageEvent must be MessagePorts");
    }
  }

  get data() { return this.#init.data; }
  get origin() { return this.#init.origin; }
  get lastEventId() { return this.#init.lastEventId; }
  get source() { return this.#init.source; }
  get ports() { return this.#init.ports; }
}

/** @type {MessagePort[]} The ports that are being transferred. They have no tag, by which structuredClone would refuse them. */
let leaving = [];

/**
 * Copies a message. A port that is transferred arrives as itself, since both ends are in one realm.
 * @param {unknown} message
 * @param {unknown[]} transfer
 * @param {MessagePort[]} ports
 */
function pack(message, transfer, ports) {
  // Each port is cloned beside the message, so that its copy can be told from other objects and put back.
  const buffers = /** @type {ArrayBuffer[]} */ (transfer.filter((item) => !(item instanceof MessagePort)));
  if (ports.length === 0) return structuredClone(message, { transfer: buffers });
  let copy, standIns;
  try {
    leaving = ports;
    [copy, ...standIns] = structuredClone([message, ...ports], { transfer: buffers });
  } finally {
    leaving = [];
  }
  const restored = new Map(standIns.map((/** @type {unknown} */ standIn, /** @type {number} */ i) => [standIn, ports[i]]));
  /** @type {(value: any) => any} */
  const restore = (value) => {
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
    if (restored.has(value)) return restored.get(value);
    restored.set(value, value);
    if (value instanceof Map || value instanceof Set) {
      const entries = [...value.entries()];
      value.clear();
      for (const [key, item] of entries) {
        if (value instanceof Map) value.set(restore(key), restore(item));
        else value.add(restore(item));
      }
    }
    for (const key of value instanceof String ? [] : Object.keys(value)) value[key] = restore(value[key]);
    return value;
  };
  return restore(copy);
}

/** @type {(a: MessagePort, b: MessagePort) => void} */
let entangle;

class MessagePort extends EventTarget {
  /** @type {MessagePort | undefined} */
  #other;
  /** @type {MessageEvent[]} What came before the port was started. */
  #held = [];
  #started = false;
  #closed = false;
  #referenced = false;

  static {
    entangle = (a, b) => void ([a.#other, b.#other] = [b, a]);
  }

  /** @param {symbol} [key] */
  constructor(key) {
    checkInternal(key);
    super();
  }

  /**
   * @param {unknown} message
   * @param {Iterable<unknown> | { transfer?: Iterable<unknown> } | null} [options]
   */
  postMessage(message, options) {
    if (arguments.length === 0) throw typeError("ERR_MISSING_ARGS", "postMessage needs a message");
    const given = /** @type {any} */ (checkInit(options));
    const transfer = [...(Symbol.iterator in given ? given : (given.transfer ?? []))];
    const ports = transfer.filter((item) => item instanceof MessagePort);
    if (ports.includes(this) || new Set(transfer).size < transfer.length) {
      throw domException("The list to transfer holds the port itself, or something twice", "DataCloneError");
    }
    const data = pack(message, transfer, ports);
    if (this.#other) this.#other.#receive(new MessageEvent("message", { data, ports }));
  }

  /** @param {MessageEvent} event */
  #receive(event) {
    if (!this.#started) return void this.#held.push(event);
    setImmediate(() => this.#closed || fire(this, event));
  }

  start() {
    this.#started = true;
    for (const event of this.#held.splice(0)) this.#receive(event);
  }

  /**
   * As on Node, a listener for messages starts the port.
   * @param {Parameters<InstanceType<typeof EventTarget>["addEventListener"]>} args
   */
  addEventListener(...args) {
    super.addEventListener(...args);
    if (args[0] === "message") this.start();
  }

  close() {
    const other = this.#other;
    this.#closed = true;
    if (!other) return;
    this.#other = other.#other = undefined;
    for (const port of [this, other]) setImmediate(fire, port, new Event("close"));
  }

  get [Symbol.toStringTag]() {
    return leaving.includes(this) ? undefined : "MessagePort";
  }

  ref() {
    this.#referenced = true;
  }

  unref() {
    this.#referenced = false;
  }

  hasRef() {
    return this.#referenced;
  }
}

class MessageChannel {
  #port1 = new MessagePort(INTERNAL);
  #port2 = new MessagePort(INTERNAL);

  constructor() {
    entangle(this.#port1, this.#port2);
  }

  get port1() { return this.#port1; }
  get port2() { return this.#port2; }
}

/** @type {Set<BroadcastChannel>} */
const open = new Set();

class BroadcastChannel extends EventTarget {
  #name;

  /** @param {string} name */
  constructor(name) {
    if (arguments.length === 0) throw typeError("ERR_MISSING_ARGS", "A BroadcastChannel needs a name");
    super();
    this.#name = `${name}`;
    open.add(this);
  }

  get name() {
    return this.#name;
  }

  /** @param {unknown} message */
  postMessage(message) {
    if (arguments.length === 0) throw typeError("ERR_MISSING_ARGS", "postMessage needs a message");
    if (!open.has(this)) throw domException("The BroadcastChannel is closed", "InvalidStateError");
    const sent = structuredClone(message);
    for (const channel of open) {
      if (channel === this || channel.#name !== this.#name) continue;
      setImmediate(() => open.has(channel) && fire(channel, new MessageEvent("message", { data: structuredClone(sent) })));
    }
  }

  close() {
    open.delete(this);
  }

  ref() {
    return this;
  }

  unref() {
    return this;
  }
}

for (const type of ["message", "messageerror"]) {
  defineHandler(MessagePort, type);
  defineHandler(BroadcastChannel, type);
}
events.nameClasses(BroadcastChannel, MessageChannel, MessageEvent);

module.exports = { BroadcastChannel, MessageChannel, MessageEvent, MessagePort };
