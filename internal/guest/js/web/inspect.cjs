// Shows a value for the console, much as Node does.
"use strict";

const MAX_DEPTH = 2;
const MAX_ITEMS = 100;
const WIDTH = 72;

/** @param {string} text */
function quote(text) {
  const escaped = JSON.stringify(text);
  return text.includes("'") ? escaped : `'${escaped.slice(1, -1).replaceAll('\\"', '"')}'`;
}

/**
 * Shows an object that needs no braces, or gives undefined.
 * @param {any} value
 */
function atom(value) {
  if (typeof value === "function") {
    if (Function.prototype.toString.call(value).startsWith("class")) return `[class ${value.name || "(anonymous)"}]`;
    return value.name ? `[Function: ${value.name}]` : "[Function (anonymous)]";
  }
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? "Invalid Date" : value.toISOString();
  if (value instanceof RegExp) return `${value}`;
  if (value instanceof Error) {
    const frames = `${value.stack ?? ""}`.split("\n", MAX_ITEMS).filter((line) => line && !/\(native\)|hutch:\S+\.cjs/.test(line));
    return [`${value}`, ...frames].join("\n");
  }
  return undefined;
}

/**
 * @param {object} object
 * @param {(value: unknown) => string} show
 */
function properties(object, show) {
  return Reflect.ownKeys(object).flatMap((key) => {
    const property = Object.getOwnPropertyDescriptor(object, key);
    if (!property?.enumerable) return [];
    const name = typeof key === "symbol" ? `[${key.toString()}]` : /^[A-Za-z_$][\w$]*$/.test(key) ? key : quote(key);
    return `${name}: ${"value" in property ? show(property.value) : property.get ? "[Getter]" : "[Setter]"}`;
  });
}

/**
 * @param {Iterable<any>} collection
 * @param {number} size
 * @param {(item: any) => string} show
 */
function items(collection, size, show) {
  const shown = [];
  for (const item of collection) {
    if (shown.length === MAX_ITEMS) return [...shown, `... ${size - MAX_ITEMS} more items`];
    shown.push(show(item));
  }
  return shown;
}

/**
 * @param {any} value
 * @param {unknown[]} ancestors
 * @returns {string}
 */
function inspect(value, ancestors = []) {
  if (typeof value === "string") return quote(value);
  if (typeof value === "bigint") return `${value}n`;
  if (Object.is(value, -0)) return "-0";
  if (value === null || (typeof value !== "object" && typeof value !== "function")) return String(value);
  if (ancestors.includes(value)) return "[Circular]";

  const name = Object.getPrototypeOf(value)?.constructor?.name ?? "[Object: null prototype]";
  const plain = atom(value);
  if (ancestors.length > MAX_DEPTH) return plain ?? `[${name}]`;
  /** @param {unknown} item */
  const show = (item) => inspect(item, [...ancestors, value]);

  let [label, open, close] = [name === "Object" ? "" : `${name} `, "{", "}"];
  let parts;
  if (Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView))) {
    const list = /** @type {unknown[]} */ (value);
    [label, open, close] = [name === "Array" ? "" : `${name}(${list.length}) `, "[", "]"];
    parts = items(list, list.length, show);
  } else if (value instanceof Map || value instanceof Set) {
    label = `${name}(${value.size}) `;
    parts = items(value, value.size, value instanceof Map ? ([key, item]) => `${show(key)} => ${show(item)}` : show);
  } else {
    // A class of the guest's whose fields are private says what to show.
    parts = properties(Object.getPrototypeOf(value)?.[Symbol.for("hutch.inspect")]?.call(value) ?? value, show);
    if (plain) label = `${plain} `;
    if (parts.length === 0 && plain) return plain;
    if (parts.length === 0 && typeof value.toJSON === "function") parts = [show(value.toJSON())]; // such as a URL
  }

  if (parts.length === 0) return `${label}${open}${close}`;
  const line = `${label}${open} ${parts.join(", ")} ${close}`;
  if (line.length <= WIDTH && !line.includes("\n")) return line;
  return `${label}${open}\n  ${parts.join(",\n").replaceAll("\n", "\n  ")}\n${close}`;
}

module.exports = { inspect };
