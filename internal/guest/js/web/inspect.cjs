// Shows a value as Node does, for the console and as util.inspect. This file knows plain objects and arrays, and how
// lines are broken; inspect/outlines.cjs knows the other objects.
//
// A class of the runtime's whose fields are private has a method Symbol.for("hutch.inspect"). It gives an object whose
// properties are shown under the class's name.
"use strict";

const { counted, escape, quote, showPrimitive } = require("./inspect/primitives.cjs");

const CUSTOM = Symbol.for("nodejs.util.inspect.custom");
const { getOwnPropertyDescriptor, getOwnPropertySymbols, getPrototypeOf, hasOwn } = Object;
const { propertyIsEnumerable } = Object.prototype;

// Finding a list's other properties takes a string for each index, so a list that is longer shows none.
const MAX_KEYED_LIST = 50_000;

const defaults = {
  showHidden: false,
  depth: 2,
  colors: false,
  customInspect: true,
  showProxy: false,
  maxArrayLength: 100,
  maxStringLength: 10000,
  breakLength: 80,
  compact: 3,
  sorted: false,
  getters: false,
  numericSeparator: false,
};

/** @type {(text: string, margin: string) => string} Indents all lines but the first. */
const hang = (text, margin) => text.replaceAll("\n", `\n${margin}`);

/** @param {string | symbol} key */
const isIndex = (key) => typeof key === "string" && `${Number(key) >>> 0}` === key;

/** One call of inspect. What it gives for a value starts at the margin, and the value's holder indents it. */
class Inspection {
  /** @type {object[]} */
  ancestors = [];
  /** @type {object[]} The objects that are inside themselves, in the order of their numbers. */
  cycles = [];
  /** How far the value at hand will be indented. */
  indent = 0;
  /** The depth of the object that was opened last. */
  lastDepth = 0;

  /** @param {InspectSettings} settings */
  constructor(settings) {
    this.settings = settings;
  }

  /** @param {string} text */
  special(text) {
    return this.settings.stylize(text, "special");
  }

  /** @type {(value: any) => string} */
  show(value) {
    const { settings, ancestors } = this;
    if (value === null || (typeof value !== "object" && typeof value !== "function")) return showPrimitive(value, settings, this.indent);
    const custom = settings.customInspect ? value[CUSTOM] : undefined;
    if (typeof custom === "function" && custom !== inspect && value.constructor?.prototype !== value) {
      const depth = settings.depth - ancestors.length;
      const stated = custom.call(value, depth === Infinity ? null : depth, { ...settings }, inspect);
      if (stated !== value) return typeof stated === "object" ? this.show(stated) : `${stated}`;
    }
    if (!ancestors.includes(value)) return this.showObject(value);
    if (!this.cycles.includes(value)) this.cycles.push(value);
    return this.special(`[Circular *${this.cycles.indexOf(value) + 1}]`);
  }

  /** @param {unknown} value */
  showInside(value, extraIndent = 2) {
    this.indent += extraIndent;
    const shown = this.show(value);
    this.indent -= extraIndent;
    return shown;
  }

  /** @param {any} value */
  showObject(value) {
    const { settings, ancestors } = this;
    const prototype = getPrototypeOf(value);
    const isPlain = (prototype === Object.prototype || prototype === Array.prototype) && !(Symbol.toStringTag in value);
    /** @type {Outline} */
    let outline;
    if (isPlain && prototype === Array.prototype && Array.isArray(value)) outline = this.outlineList(value, "");
    else if (isPlain && Object.prototype.toString.call(value) === "[object Object]" && !Array.isArray(value)) outline = { label: "" };
    else outline = require("./inspect/outlines.cjs").outline(value, this);

    const { label, isList, contents, holder = value, keys = this.keysOf(holder) } = outline;
    if (!contents && keys.length === 0) return outline.standsAlone ? label : `${label}${label && " "}${isList ? "[]" : "{}"}`;
    const depth = ancestors.length;
    if (depth > settings.depth) {
      return this.special(label ? require("./inspect/outlines.cjs").summary(value) : isList ? "[Array]" : "[Object]");
    }

    ancestors.push(value);
    this.lastDepth = depth;
    const held = contents?.() ?? [];
    const properties = keys.map((key) => this.showProperty(holder, key, outline));
    ancestors.pop();
    let entries = held.concat(properties);
    if (settings.sorted) {
      const order = settings.sorted === true ? undefined : settings.sorted;
      entries = isList ? held.concat(properties.sort(order)) : entries.sort(order);
    }
    const cycle = this.cycles.indexOf(value);
    if (cycle >= 0) outline.label = `${this.special(`<ref *${cycle + 1}>`)}${label && " "}${label}`;
    return settings.compact === true ? this.layOutDensely(outline, entries) : this.layOut(outline, entries, value);
  }

  /** @param {object} object */
  keysOf(object) {
    if (this.settings.showHidden) return Reflect.ownKeys(object);
    return [...Object.keys(object), ...getOwnPropertySymbols(object).filter((key) => propertyIsEnumerable.call(object, key))];
  }

  /** @type {(list: ArrayLike<unknown>, label: string) => Outline} */
  outlineList(list, label) {
    const keys = list.length > MAX_KEYED_LIST ? [] : this.keysOf(list);
    return {
      label,
      isList: true,
      keys: keys.slice(keys.findLastIndex(isIndex) + 1),
      contents: list.length > 0 ? () => this.showItems(list) : undefined,
    };
  }

  /** @param {ArrayLike<unknown>} list */
  showItems(list) {
    const shown = [];
    /** @type {number[] | undefined} */
    let present;
    let i = 0;
    while (i < list.length && shown.length < this.settings.maxArrayLength) {
      const property = getOwnPropertyDescriptor(list, i);
      if (property) {
        shown.push(this.showMember(list, property, 2));
        i++;
      } else {
        present ??= Object.keys(list).filter(isIndex).map(Number);
        const next = present.find((index) => index > i) ?? list.length;
        shown.push(this.settings.stylize(`<${counted(next - i, "empty item")}>`, "undefined"));
        i = next;
      }
    }
    if (i < list.length) shown.push(`... ${counted(list.length - i, "more item")}`);
    return shown;
  }

  /** @type {(holder: object, property: PropertyDescriptor, extraIndent: number) => string} */
  showMember(holder, { value, get, set }, extraIndent) {
    if (!get && !set) return this.showInside(value, extraIndent);
    const label = get && set ? "Getter/Setter" : get ? "Getter" : "Setter";
    const { getters } = this.settings;
    if (!get || (getters !== true && getters !== (set ? "set" : "get"))) return this.special(`[${label}]`);
    let shown;
    try {
      const got = get.call(holder);
      if (typeof got === "object" && got !== null) return `${this.special(`[${label}]`)} ${this.showInside(got)}`;
      shown = this.showInside(got);
    } catch (error) {
      shown = `<Inspection threw (${/** @type {Error} */ (error)?.message})>`;
    }
    return `${this.special(`[${label}:`)} ${shown}${this.special("]")}`;
  }

  /** @type {(holder: any, key: string | symbol, outline: Outline) => string} */
  showProperty(holder, key, { isList }) {
    const { stylize, compact, breakLength } = this.settings;
    const property = getOwnPropertyDescriptor(holder, key) ?? { value: holder[key] };
    let name;
    if (typeof key === "symbol") name = `[${stylize(escape(key.toString()), "symbol")}]`;
    else if (key === "__proto__") name = "['__proto__']";
    else if (!property.enumerable) name = `[${escape(key)}]`;
    else name = /^[A-Za-z_]\w*$/.test(key) ? stylize(key, "name") : stylize(quote(key), "string");
    if (compact !== true || isList) return `${name}: ${this.showMember(holder, property, 2)}`;
    const shown = this.showMember(holder, property, 3);
    const length = this.measure(hang(shown, " ".repeat(this.indent + 3)).replaceAll("\n", ""));
    return `${name}:${length > breakLength ? "\n" : ""} ${hang(shown, " ")}`;
  }

  /** @param {string} text */
  measure(text) {
    return this.settings.colors ? require("./inspect/colors.cjs").stripControls(text).length : text.length;
  }

  /** @type {(entries: string[], used: number) => boolean} */
  fits(entries, used) {
    for (let i = 0; i < entries.length && used <= this.settings.breakLength; i++) used += this.measure(entries[i]) + 1;
    return used <= this.settings.breakLength;
  }

  /** @type {(outline: Outline, entries: string[], value: any) => string} */
  layOut({ label, isList, standsAlone }, entries, value) {
    const { settings, indent } = this;
    const [open, close] = [`${label}${label && " "}${isList ? "[" : "{"}`, isList ? "]" : "}"];
    let lines = entries;
    if (typeof settings.compact === "number" && settings.compact >= 1) {
      if (isList && entries.length > 6) lines = require("./inspect/columns.cjs").inColumns(entries, value, settings, indent);
      // Only the innermost levels are joined. Node leaves ten columns spare, and counts no space after a full label.
      const isInner = this.lastDepth - this.ancestors.length < settings.compact;
      const used = indent + open.length + entries.length + (standsAlone || this.cycles.includes(value) ? 9 : 10);
      if (isInner && lines.length === entries.length && this.fits(lines, used)) {
        const line = `${open} ${lines.join(", ")} ${close}`;
        if (!line.includes("\n")) return line;
      }
    }
    return `${open}\n  ${hang(lines.join(",\n"), "  ")}\n${close}`;
  }

  /** @type {(outline: Outline, entries: string[]) => string} The layout of `compact: true`, where brackets share their lines. */
  layOutDensely({ label, isList, standsAlone }, entries) {
    const [bracket, close] = isList ? "[]" : "{}";
    const open = standsAlone ? `${bracket} ${label}` : `${label}${label && " "}${bracket}`;
    if (this.fits(entries, 0) && !label.includes("\n")) return `${open} ${hang(entries.join(", "), "  ")} ${close}`;
    return `${open}${label ? "\n  " : " "}${hang(entries.join(",\n"), "  ")} ${close}`;
  }
}

/**
 * Fills in the options that are missing.
 * @param {object} [options]
 * @returns {InspectSettings}
 */
function settle(options) {
  /** @type {any} */
  const settings = { ...defaults, ...options };
  for (const limit of ["depth", "maxArrayLength", "maxStringLength"]) settings[limit] ??= Infinity;
  if (settings.colors) settings.stylize = require("./inspect/colors.cjs").stylize;
  else if (!options || !hasOwn(options, "stylize")) settings.stylize = (/** @type {string} */ text) => text;
  return settings;
}

/**
 * @param {unknown} value
 * @param {object | boolean | null} [options] Or showHidden, in the old form, which the last two belong to.
 * @param {number | null} [depth]
 * @param {boolean} [colors]
 * @returns {string}
 */
function inspect(value, options, depth, colors) {
  const given = {
    ...(depth !== undefined && { depth }),
    ...(colors !== undefined && { colors }),
    ...(typeof options === "boolean" ? { showHidden: options } : options),
  };
  return new Inspection(settle(given)).show(value);
}
inspect.custom = CUSTOM;
Object.defineProperties(inspect, {
  defaultOptions: {
    get: () => defaults,
    set(options) {
      Object.assign(defaults, options);
    },
  },
  colors: { enumerable: true, get: () => require("./inspect/colors.cjs").colors },
  styles: { enumerable: true, get: () => require("./inspect/colors.cjs").styles },
});

module.exports = { Inspection, inspect, isIndex };
