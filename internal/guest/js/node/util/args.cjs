// util.parseArgs.
"use strict";

const { checkType, coded, invalidArgType, invalidArgValue } = require("../errors.cjs");

/** @typedef {{ type: "string" | "boolean", short?: string, multiple?: boolean, default?: unknown }} Option */
/** @typedef {{ kind: string, index: number, name?: string, rawName?: string, value?: string, inlineValue?: boolean }} Token */

/** @type {(reason: string, message: string) => Error} */
const refusal = (reason, message) => coded(TypeError, `ERR_PARSE_ARGS_${reason}`, message);

/** @type {(name: string, option: Option) => void} */
function checkOption(name, option) {
  checkType(option, `options.${name}`, "object");
  const { type, short, multiple, default: fallback } = option;
  if (type !== "string" && type !== "boolean") throw invalidArgType(`options.${name}.type`, '"string" or "boolean"', type);
  if (short !== undefined) checkType(short, `options.${name}.short`, "string");
  if (short !== undefined && short.length !== 1) throw invalidArgValue(`options.${name}.short`, short, "must be a single character");
  if (multiple !== undefined) checkType(multiple, `options.${name}.multiple`, "boolean");
  if (fallback === undefined) return;
  if (multiple && !Array.isArray(fallback)) throw invalidArgType(`options.${name}.default`, "an array", fallback);
  for (const item of multiple ? /** @type {unknown[]} */ (fallback) : [fallback]) checkType(item, `options.${name}.default`, type);
}

/** @type {(args: string[], options: Map<string, Option>) => Token[]} */
function tokenize(args, options) {
  /** @type {Token[]} */
  const tokens = [];
  let index = 0;
  /** @param {string} name */
  const takesValue = (name) => options.get(name)?.type === "string";
  /** @type {(name: string, rawName: string, inline: string | undefined) => void} Takes the next argument, if it needs one. */
  function addOption(name, rawName, inline) {
    const token = { kind: "option", name, rawName, index };
    const value = inline ?? (takesValue(name) ? args[++index] : undefined);
    tokens.push({ ...token, value, inlineValue: value === undefined ? undefined : inline !== undefined });
  }

  for (let ended = false; index < args.length; index++) {
    const arg = args[index];
    if (ended || arg.length < 2 || arg[0] !== "-") {
      tokens.push({ kind: "positional", index, value: arg });
    } else if (arg === "--") {
      ended = true;
      tokens.push({ kind: "option-terminator", index });
    } else if (arg[1] === "-") {
      const split = arg.indexOf("=", 3);
      const rawName = split < 0 ? arg : arg.slice(0, split);
      addOption(rawName.slice(2), rawName, split < 0 ? undefined : arg.slice(split + 1));
    } else {
      for (let i = 1; i < arg.length; i++) {
        const name = [...options].find(([, option]) => option.short === arg[i])?.[0] ?? arg[i];
        addOption(name, `-${arg[i]}`, (takesValue(name) && arg.slice(i + 1)) || undefined);
        if (takesValue(name)) break;
      }
    }
  }
  return tokens;
}

/** @type {(token: Token, option: Option | undefined) => void} */
function checkUse({ rawName, value, inlineValue }, option) {
  if (!option) throw refusal("UNKNOWN_OPTION", `Unknown option '${rawName}'`);
  if (option.type === "boolean") {
    if (value !== undefined) throw refusal("INVALID_OPTION_VALUE", `Option '${rawName}' does not take an argument`);
  } else if (value === undefined) {
    throw refusal("INVALID_OPTION_VALUE", `Option '${rawName} <value>' argument missing`);
  } else if (!inlineValue && /^-./.test(value)) {
    throw refusal("INVALID_OPTION_VALUE", `Option '${rawName}' is followed by '${value}'; if that is its value, join them with '='`);
  }
}

/** @param {Record<string, any>} config */
function parseArgs(config = {}) {
  const { args = require("../../web/process.cjs").process.argv.slice(2), options: given = {}, strict = true } = config;
  const { allowPositionals = !strict, allowNegative = false, tokens: wantsTokens = false } = config;
  if (!Array.isArray(args)) throw invalidArgType("args", "an array", args);
  checkType(given, "options", "object");
  for (const [name, flag] of Object.entries({ strict, allowPositionals, allowNegative, tokens: wantsTokens })) {
    checkType(flag, name, "boolean");
  }
  /** @type {Map<string, Option>} */
  const options = new Map(Object.entries(given));
  for (const [name, option] of options) checkOption(name, option);

  const tokens = tokenize(args, options);
  const values = Object.create(null);
  const positionals = [];
  for (const token of tokens) {
    if (token.kind === "positional") {
      if (!allowPositionals) throw refusal("UNEXPECTED_POSITIONAL", `Unexpected argument '${token.value}'`);
      positionals.push(token.value);
    } else if (token.name !== undefined) {
      const negated = allowNegative && token.name.startsWith("no-") && token.value === undefined;
      const name = (token.name = negated ? token.name.slice(3) : token.name);
      const option = options.get(name);
      if (strict) checkUse(token, negated && option?.type !== "boolean" ? undefined : option);
      const value = token.value ?? !negated;
      if (name !== "__proto__") values[name] = option?.multiple ? [...(values[name] ?? []), value] : value;
    }
  }
  for (const [name, option] of options) {
    if (option.default !== undefined && name !== "__proto__") values[name] ??= option.default;
  }
  return { values, positionals, ...(wantsTokens && { tokens }) };
}

module.exports = { parseArgs };
