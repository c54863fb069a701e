// URLPattern.
"use strict";

const { expose, isObject } = require("./contract.cjs");
const { NAMES, canonical, complete, componentsOf, componentsOfInit } = require("./pattern/canonical.cjs");
const { Component, escapePattern } = require("./pattern/component.cjs");
const { PORTS, URL } = require("./url.cjs");

/**
 * @typedef {import("./pattern/canonical.cjs").Init} Init
 * @typedef {import("./pattern/canonical.cjs").Name} Name
 * @typedef {InstanceType<typeof Component>} Compiled
 */

/** @type {(value: unknown) => string} */
const text = (value) => `${value}`.toWellFormed();

/**
 * Reads the arguments that the constructor, test and exec share.
 * @param {unknown} input
 * @param {unknown} base
 * @returns {[Init] | [string] | [string, string]}
 */
function inputsOf(input, base) {
  if (!isObject(input ?? {})) return base === undefined ? [text(input)] : [text(input), text(base)];
  if (base !== undefined) throw new TypeError("A base URL goes only with a string; an object takes it as baseURL");
  const members = [...NAMES, "baseURL"].map((name) => [name, /** @type {any} */ (input)?.[name]]);
  return [Object.fromEntries(members.filter(([, value]) => value !== undefined).map(([name, value]) => [name, text(value)]))];
}

/** @type {(pattern: string) => Compiled} */
const compileProtocol = (pattern) => new Component(pattern, { canonical: canonical.protocol });
/** @type {(protocol: Compiled) => boolean} */
const isSpecial = (protocol) => [...PORTS.keys()].some((scheme) => protocol.test(scheme));

/** @type {(pattern: string, baseURL?: string) => Init} */
function initOf(pattern, baseURL) {
  const init = require("./pattern/split.cjs").split(pattern, (protocol) => isSpecial(compileProtocol(protocol)));
  if (baseURL === undefined && init.protocol === undefined) throw new TypeError(`The relative pattern "${pattern}" needs a base URL`);
  return { ...init, baseURL };
}

/** @type {(init: Init, options: { ignoreCase: boolean }) => Record<Name, Compiled>} */
function compile(init, { ignoreCase }) {
  const patterns = complete(init, escapePattern);
  if (patterns.port !== undefined && patterns.port === PORTS.get(patterns.protocol ?? "")) patterns.port = "";
  /** @type {(name: Name, syntax?: Partial<import("./pattern/component.cjs").Syntax>) => Compiled} */
  const component = (name, syntax) => new Component(patterns[name] ?? "*", { canonical: canonical[name], ...syntax });
  const protocol = component("protocol");
  const isIPv6 = /^(\[.|[{\\]\[)/s.test(patterns.hostname ?? "");
  const path = isSpecial(protocol) ? { delimiter: "/", prefix: "/" } : { canonical: canonical.opaquePath };
  return {
    protocol,
    username: component("username"),
    password: component("password"),
    hostname: component("hostname", { delimiter: ".", canonical: isIPv6 ? canonical.ipv6 : canonical.hostname }),
    port: component("port"),
    pathname: component("pathname", { ...path, ignoreCase }),
    search: component("search", { ignoreCase }),
    hash: component("hash", { ignoreCase }),
  };
}

/** @param {ReturnType<inputsOf>} inputs What is no URL gives undefined, and matches nothing. */
function urlOf([input, base]) {
  try {
    return typeof input === "string" ? componentsOf(new URL(input, base)) : componentsOfInit(input);
  } catch (error) {
    if (error instanceof TypeError) return undefined;
    throw error;
  }
}

class URLPattern {
  /** @type {Record<Name, Compiled>} */
  #components;

  static {
    for (const name of NAMES) {
      Object.defineProperty(this.prototype, name, {
        configurable: true,
        /** @this {URLPattern} */
        get() {
          return this.#components[name].text;
        },
      });
    }
  }

  /**
   * @param {unknown} input
   * @param {any[]} rest A base URL, options, or both.
   */
  constructor(input = {}, ...rest) {
    const [base, options] = rest.length < 2 && isObject(rest[0] ?? {}) ? [undefined, rest[0]] : rest;
    const [pattern, baseURL] = inputsOf(input, base);
    const init = typeof pattern === "string" ? initOf(pattern, baseURL) : pattern;
    this.#components = compile(init, { ignoreCase: Boolean(options?.ignoreCase) });
  }

  get hasRegExpGroups() {
    return NAMES.some((name) => this.#components[name].hasRegExpGroups);
  }

  /** @type {(input?: unknown, baseURL?: unknown) => boolean} */
  test(input = {}, baseURL = undefined) {
    const url = urlOf(inputsOf(input, baseURL));
    return url !== undefined && NAMES.every((name) => this.#components[name].test(url[name]));
  }

  /** @type {(input?: unknown, baseURL?: unknown) => object | null} */
  exec(input = {}, baseURL = undefined) {
    const inputs = inputsOf(input, baseURL);
    const url = urlOf(inputs);
    if (!url) return null;
    const matches = NAMES.map((name) => [name, this.#components[name].exec(url[name])]);
    return matches.every(([, match]) => match) ? { inputs, ...Object.fromEntries(matches) } : null;
  }

  [Symbol.for("hutch.inspect")]() {
    return Object.fromEntries(NAMES.map((name) => [name, this.#components[name].text]));
  }
}

expose(URLPattern);

module.exports = { URLPattern };
