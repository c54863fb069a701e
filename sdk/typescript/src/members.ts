// Which members of the application's object a guest may call.
import { EventEmitter } from "node:events";
import { isPlain } from "./values.js";

/**
 * Gives a plain object's own members. For an instance it gives the fields and the methods of its class and of those
 * that it extends, but none of the runtime's classes, no getter, and no name that starts with an underscore.
 */
export function membersOf(object: object): [name: string, member: unknown][] {
  if (isPlain(object)) return Object.entries(object);
  const members = new Map<string, unknown>();
  for (let layer: object | null = object; layer && !isRuntimes(layer); layer = Object.getPrototypeOf(layer) as object | null) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(layer))) {
      if (name !== "constructor" && !name.startsWith("_") && !members.has(name)) members.set(name, value);
    }
  }
  return [...members];
}

function isRuntimes(layer: object): boolean {
  if (layer === EventEmitter.prototype || layer === EventTarget.prototype) return true;
  return Object.hasOwn(layer, "constructor") && /\{\s*\[native code\]\s*\}$/.test(String(layer.constructor));
}
