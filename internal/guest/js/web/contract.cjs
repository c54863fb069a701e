// What streams, URLs and the classes of fetch share: the shape that Web IDL gives a class, and Node's errors for misuse.
"use strict";

const { defineProperty, getOwnPropertyNames } = Object;

/** @type {(Type: ErrorConstructor, code: string, message: string) => Error} */
const coded = (Type, code, message) => Object.assign(new Type(message), { code });

/** @type {(name: string, expected: string) => Error} */
const wrongType = (name, expected) => coded(TypeError, "ERR_INVALID_ARG_TYPE", `The "${name}" argument must be ${expected}`);

/** @type {(name: string, expected: string, Type?: ErrorConstructor) => Error} */
const wrongValue = (name, expected, Type = TypeError) => coded(Type, "ERR_INVALID_ARG_VALUE", `"${name}" must be ${expected}`);

/** @type {(value: unknown) => value is Record<PropertyKey, any>} */
const isObject = (value) => (typeof value === "object" ? value !== null : typeof value === "function");

/** @type {(value: unknown, name: string) => Record<string, any>} Checks an argument that holds options. */
function dictionary(value, name) {
  if (isObject(value)) return value;
  if (value === undefined || value === null) return {};
  throw wrongType(name, "an object");
}

/** @type {(given: number, needed: number) => void} Checks how many arguments came. */
function checkCount(given, needed) {
  if (given < needed) throw coded(TypeError, "ERR_MISSING_ARGS", `${needed} argument${needed > 1 ? "s" : ""} must be given, not ${given}`);
}

/**
 * Makes the members of classes enumerable, and tags each with its name. Packages copy responses and URLs with for...in.
 * @param {Function[]} classes
 */
function expose(...classes) {
  const enumerable = { enumerable: true };
  for (const { name, prototype } of classes) {
    for (const member of getOwnPropertyNames(prototype)) if (member !== "constructor") defineProperty(prototype, member, enumerable);
    defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
  }
}

module.exports = { checkCount, coded, dictionary, expose, isObject, wrongType, wrongValue };
