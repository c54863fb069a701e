// How objects look that are neither plain nor plain arrays.
"use strict";

const { inspect, isIndex } = require("../inspect.cjs");
const { isBoxed, isTypedArray, kindOf, unbox } = require("./kind.cjs");
const { counted, showPrimitive } = require("./primitives.cjs");

/** @typedef {InstanceType<typeof import("../inspect.cjs").Inspection>} Inspection */

const FIELDS = Symbol.for("hutch.inspect");
const MAX_FRAMES = 10;

/** The getters that Node shows for some of the web's classes, by their tags. */
const GETTERS = new Map([
  ["AbortController", "signal"],
  ["AbortSignal", "aborted"],
  ["URL", "href origin protocol username password host hostname port pathname search searchParams hash"],
]);

/** @type {(value: object, kind: string) => string} Names the nearest class that a value is an instance of, or else its prototype. */
function className(value, kind) {
  for (let holder = value; holder; holder = Object.getPrototypeOf(holder)) {
    const type = Object.getOwnPropertyDescriptor(holder, "constructor")?.value;
    if (typeof type === "function" && type.name && Object.prototype.isPrototypeOf.call(type.prototype ?? {}, value)) return `${type.name}`;
  }
  const prototype = Object.getPrototypeOf(value);
  return prototype ? `${kind} <${inspect(prototype, { depth: -1, customInspect: false })}>` : "";
}

/** @type {(value: any, name: string) => string} Gives " [Tag]", if that says more than the name and isn't listed anyway. */
function tagAfter(value, name) {
  const tag = value[Symbol.toStringTag];
  const isListed = Object.prototype.propertyIsEnumerable.call(value, Symbol.toStringTag);
  return typeof tag === "string" && tag !== "" && tag !== name && !isListed ? ` [${tag}]` : "";
}

/** @type {(value: object, kind: string, size?: number) => string} Such as "Cache(2) [Map]". */
function title(value, kind, size) {
  const name = className(value, kind);
  const count = size === undefined ? "" : `(${size})`;
  return (name ? name + count : `[${kind}${count}: null prototype]`) + tagAfter(value, name || kind);
}

/**
 * Gives what stands for an object that lies too deep.
 * @param {object} value
 */
function summary(value) {
  if (kindOf(value) === "RegExp") return `${value}`;
  const text = title(value, kindOf(value));
  return text.startsWith("[") ? text : `[${text}]`;
}

/** @param {Function} value */
function functionLabel(value) {
  const type = className(value, "Function");
  const name = typeof value.name === "string" ? value.name : "";
  if (/^class\b(?!\s*\()/.test(Function.prototype.toString.call(value))) {
    const parent = Object.getPrototypeOf(value);
    const base = parent ? parent.name : "[null prototype]";
    return `[class ${(Object.hasOwn(value, "name") && name) || "(anonymous)"}${base ? ` extends ${base}` : ""}]`;
  }
  const kind = /^(Async)?(Generator)?Function$/.test(type) ? type : "Function";
  const label = `[${kind}${type ? "" : " (null prototype)"}${name ? `: ${name}` : " (anonymous)"}]`;
  return label + (type && type !== kind && type !== "Object" ? ` ${type}` : "") + tagAfter(value, type);
}

/**
 * Gives an error's stack as V8 would: the engine's has no headline, and has the runtime's own frames.
 * @param {Error} error
 */
function stackOf(error) {
  const stack = typeof error.stack === "string" ? error.stack : "";
  if (stack && !stack.startsWith("    at ")) return stack.trimEnd();
  const lines = stack.split("\n", 10 * MAX_FRAMES).filter(require("../callsites.cjs").isScripts);
  const kept = lines.filter((line, i) => i < MAX_FRAMES || !line.startsWith("    at ")); // a script may have added a cause
  return [Error.prototype.toString.call(error), ...kept].join("\n");
}

/** @type {(error: any, inspection: Inspection) => Outline} */
function outlineError(error, inspection) {
  let label = stackOf(error);
  const isRepeated = (/** @type {string | symbol} */ key) =>
    key === "stack" || ((key === "name" || key === "message") && label.includes(error[key]));
  const keys = inspection.keysOf(error).filter((key) => inspection.settings.showHidden || !isRepeated(key));
  if ("cause" in error && !keys.includes("cause")) keys.push("cause");
  if (Array.isArray(error.errors) && !keys.includes("errors")) keys.push("errors");

  // A subclass that sets no name of its own is still shown by it.
  const [name, type] = [String(error.name), title(error, "Error")];
  if (name.endsWith("Error") && label.split(/[:\n]/, 1)[0] === name) {
    label = (type.includes(name) ? type : `${type} [${name}]`) + label.slice(name.length);
  }
  return { label: label.includes("\n    at ") ? label : `[${label}]`, standsAlone: true, keys };
}

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {number} size
 * @param {Inspection} inspection
 * @param {(item: T) => string} show
 * @returns {Outline["contents"]}
 */
function listing(items, size, { settings }, show) {
  if (size === 0) return undefined;
  return () => {
    const shown = [];
    for (const item of items) {
      if (shown.length >= settings.maxArrayLength) return [...shown, `... ${counted(size - shown.length, "more item")}`];
      shown.push(show(item));
    }
    return shown;
  };
}

/** @type {(pairs: Iterable<unknown[]>, size: number, inspection: Inspection) => Outline["contents"]} */
const pairListing = (pairs, size, inspection) =>
  listing(pairs, size, inspection, (pair) => pair.map((side) => inspection.showInside(side)).join(" => "));

/** @type {(buffer: ArrayBuffer, inspection: Inspection) => string} */
function bufferContents(buffer, inspection) {
  if (buffer.detached) return inspection.special("(detached)");
  const shown = new Uint8Array(buffer).subarray(0, inspection.settings.maxArrayLength);
  const rest = buffer.byteLength - shown.length;
  const hex = shown.toHex().replace(/..(?!$)/g, "$& ");
  return `${inspection.special("[Uint8Contents]")}: <${hex}${rest > 0 ? ` ... ${counted(rest, "more byte")}` : ""}>`;
}

/** @type {(promise: Promise<unknown>, inspection: Inspection) => string} */
function promiseContents(promise, inspection) {
  const state = natives.peek(promise);
  if (typeof state !== "object" || state.pending) return inspection.special("<pending>");
  return (state.rejected ? `${inspection.special("<rejected>")} ` : "") + inspection.showInside(state.result);
}

/** @type {(value: any, names: string[], inspection: Inspection) => string[]} Shows getters as if they were properties. */
const fields = (value, names, inspection) => names.map((name) => `${name}: ${inspection.showInside(value[name])}`);

/** @type {(value: any, kind: string, inspection: Inspection) => Outline} */
function outlineBox(value, kind, inspection) {
  const { settings } = inspection;
  const name = className(value, kind);
  const inner = showPrimitive(unbox(value, kind), { ...settings, stylize: (text) => text }, inspection.indent);
  const label = `[${kind}${name === kind ? "" : ` (${name || "null prototype"})`}: ${inner}]${tagAfter(value, name)}`;
  const keys = inspection.keysOf(value).filter((key) => kind !== "String" || !isIndex(key));
  return { label: keys.length > 0 ? label : settings.stylize(label, kind.toLowerCase()), standsAlone: true, keys };
}

/** @type {(value: any, kind: "Date" | "RegExp", inspection: Inspection) => Outline} */
function outlineLiteral(value, kind, inspection) {
  const time = Number(unbox(value, kind));
  const text = kind === "RegExp" ? `${new RegExp(value)}` : Number.isNaN(time) ? "Invalid Date" : new Date(time).toISOString();
  const name = title(value, kind);
  const label = name === kind ? text : `${name} ${text}`;
  return { label: inspection.keysOf(value).length > 0 ? label : inspection.settings.stylize(label, kind.toLowerCase()), standsAlone: true };
}

/** @type {(value: any, inspection: Inspection) => Outline} */
function outlineInstance(value, inspection) {
  const label = title(value, "Object").replace(/^Object$/, "");
  if (Object.hasOwn(value, "constructor")) return { label }; // a prototype has no private fields
  const tag = value[Symbol.toStringTag];
  if (tag === "URLSearchParams" && value.size > 0) return { label, contents: pairListing(value, value.size, inspection) };
  const getters = GETTERS.get(tag)?.split(" ");
  return { label, holder: value[FIELDS]?.() ?? (getters && Object.fromEntries(getters.map((name) => [name, value[name]]))) };
}

/** @type {(value: any, inspection: Inspection) => Outline} */
function outline(value, inspection) {
  const kind = kindOf(value);
  const unknown = () => [inspection.special("<items unknown>")];
  switch (kind) {
    case "Array":
      return inspection.outlineList(value, title(value, kind, value.length).replace(/^Array\(\d+\)$/, ""));
    case "Arguments":
      return { label: "[Arguments]" };
    case "Function": {
      const label = functionLabel(value);
      return { label: inspection.keysOf(value).length > 0 ? label : inspection.special(label), standsAlone: true };
    }
    case "Date":
    case "RegExp":
      return outlineLiteral(value, kind, inspection);
    case "Map":
      return { label: title(value, kind, value.size), contents: pairListing(Map.prototype.entries.call(value), value.size, inspection) };
    case "Set": {
      const contents = listing(Set.prototype.values.call(value), value.size, inspection, (item) => inspection.showInside(item));
      return { label: title(value, kind, value.size), contents };
    }
    case "ArrayBuffer":
    case "SharedArrayBuffer":
      return { label: title(value, kind), contents: () => [bufferContents(value, inspection), ...fields(value, ["byteLength"], inspection)] };
    case "DataView":
      return { label: title(value, kind), contents: () => fields(value, ["byteLength", "byteOffset", "buffer"], inspection) };
    case "WeakMap":
    case "WeakSet":
      return { label: title(value, kind), contents: unknown };
    case "Map Iterator":
    case "Set Iterator":
      return { label: `[${kind}]`, contents: unknown };
    case "Promise":
      return { label: title(value, kind), contents: () => [promiseContents(value, inspection)] };
    case "Generator":
    case "AsyncGenerator":
      return { label: `Object [${kind}]` };
  }
  if (isTypedArray(value)) return inspection.outlineList(value, title(value, kind, value.length));
  if (isBoxed(kind)) return outlineBox(value, kind, inspection);
  return kind === "Error" || value instanceof Error ? outlineError(value, inspection) : outlineInstance(value, inspection);
}

module.exports = { outline, stackOf, summary };
