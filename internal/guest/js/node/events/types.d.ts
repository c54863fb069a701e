// The types that node:events and node:stream share. Nothing here is shipped.

/** An emitter or a stream of any make. Packages bring their own, so only some of their members can be counted on. */
type Emitter = Record<string | symbol, any>;

/** What a prototype is given. Their arguments are a script's, and so unchecked. */
type EmitterMethods = Record<string | symbol, (this: Emitter, ...args: any[]) => any>;

/** A class of node:stream, which may also be called on an existing object. */
interface StreamClass extends Function {
  new (options?: object): Emitter;
}
