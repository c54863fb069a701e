// SubtleCrypto: the steps that are the same for every algorithm. Each family of algorithms is loaded when it is named.
"use strict";

const { exception, failingAs, typeError } = require("./errors.cjs");
const { go } = require("./go.cjs");
const { checkUsages, newKey } = require("./key.cjs");
const read = require("./params.cjs");

const FAMILIES = {
  aes: ["AES-CBC", "AES-CTR", "AES-GCM", "AES-KW"],
  curves: ["ECDH", "ECDSA", "Ed25519", "X25519"],
  hmac: ["HKDF", "HMAC", "PBKDF2"],
  rsa: ["RSA-OAEP", "RSA-PSS", "RSASSA-PKCS1-v1_5"],
};

const formats = () => require("./formats.cjs");

/**
 * @param {string} written A name, in any case.
 * @returns {{ name: string, steps: any }}
 */
function find(written) {
  const upper = written.toUpperCase();
  for (const [file, names] of Object.entries(FAMILIES)) {
    const name = names.find((known) => known.toUpperCase() === upper);
    if (name) return { name, steps: require(`./${file}.cjs`)[name] };
  }
  if (upper === "ED448" || upper === "X448") {
    throw exception("NotSupportedError", `the embedded runtime lacks ${written}; ${natives.useNode()}`);
  }
  throw exception("NotSupportedError", `Unrecognized algorithm name "${written}"`);
}

/**
 * Finds an algorithm, and reads its members for the first of the operations that it supports.
 * @param {unknown} algorithm
 * @param {string[]} operations
 */
function normalize(algorithm, ...operations) {
  const { name, steps } = find(read.nameOf(algorithm));
  const operation = operations.find((candidate) => candidate in steps);
  if (!operation) throw exception("NotSupportedError", `${name} does not support ${operations[0]}`);
  const params = { name, ...read.members(read.dictionary(algorithm), steps.params?.[operation] ?? {}) };
  return {
    name,
    /** @type {SubtleAlgorithm} */
    steps,
    /** @param {unknown[]} args */
    run: (...args) => steps[operation](params, ...args),
  };
}

/** @typedef {ReturnType<typeof normalize>} Operation */

/**
 * Gives the key, if it may be used so.
 * @param {KeySlots} key
 * @param {Operation} operation
 * @param {string} usage
 */
function permitted(key, { name }, usage) {
  if (key.algorithm.name !== name) throw exception("InvalidAccessError", `The key is for ${key.algorithm.name}, not ${name}`);
  if (!key.usages.includes(usage)) throw exception("InvalidAccessError", `The key lacks the usage "${usage}"`);
  return key;
}

/**
 * @param {"encrypt" | "decrypt" | "sign"} usage
 * @param {unknown} algorithm
 * @param {unknown} key
 * @param {unknown} data
 * @returns {ArrayBuffer}
 */
function transform(usage, algorithm, key, data) {
  const [slots, bytes] = [read.key(key, "key"), read.bytes(data, "data")];
  const operation = normalize(algorithm, usage);
  return operation.run(permitted(slots, operation, usage), bytes).buffer;
}

/**
 * @param {Operation} operation
 * @param {string} format
 * @param {unknown} data
 * @param {KeyRequest} request
 */
function importWith(operation, format, data, request) {
  const { usages } = operation.steps;
  checkUsages(request.usages, usages[typeOfKey(usages, format, data)], `this ${operation.name} key`);
  return newKey({ ...operation.run(format, data, request), ...request });
}

/**
 * Says what type of key some data must hold.
 * @param {SubtleAlgorithm["usages"]} usages
 * @param {string} format
 * @param {any} data
 */
function typeOfKey(usages, format, data) {
  if (usages.secret) return "secret";
  return format === "pkcs8" || (format === "jwk" && data.d !== undefined) ? "private" : "public";
}

/**
 * @param {unknown} extractable
 * @param {unknown} usages
 * @returns {KeyRequest}
 */
const keyRequest = (extractable, usages) => ({ extractable: Boolean(extractable), usages: read.usages(usages) });

/**
 * @param {string} format
 * @param {KeySlots} key
 */
function exportFrom(format, key) {
  if (!key.extractable) throw exception("InvalidAccessError", "The key is not extractable");
  return formats().exportKey(format, key, find(key.algorithm.name).steps);
}

/**
 * @param {IArguments} args
 * @param {number} count
 */
function need(args, count) {
  if (args.length < count) throw typeError("ERR_MISSING_ARGS", `${count} arguments are required, and ${args.length} were given`);
}

class SubtleCrypto {
  constructor() {
    throw typeError("ERR_ILLEGAL_CONSTRUCTOR", "Illegal constructor");
  }

  /** @type {(algorithm: unknown, data: unknown) => Promise<ArrayBuffer>} */
  async digest(algorithm, data) {
    need(arguments, 2);
    const bytes = read.bytes(data, "data");
    return go().digest(read.hash(algorithm).name, bytes).buffer;
  }

  /** @type {(algorithm: unknown, key: unknown, data: unknown) => Promise<ArrayBuffer>} */
  async encrypt(algorithm, key, data) {
    need(arguments, 3);
    return transform("encrypt", algorithm, key, data);
  }

  /** @type {(algorithm: unknown, key: unknown, data: unknown) => Promise<ArrayBuffer>} */
  async decrypt(algorithm, key, data) {
    need(arguments, 3);
    return transform("decrypt", algorithm, key, data);
  }

  /** @type {(algorithm: unknown, key: unknown, data: unknown) => Promise<ArrayBuffer>} */
  async sign(algorithm, key, data) {
    need(arguments, 3);
    return transform("sign", algorithm, key, data);
  }

  /** @type {(algorithm: unknown, key: unknown, signature: unknown, data: unknown) => Promise<boolean>} */
  async verify(algorithm, key, signature, data) {
    need(arguments, 4);
    const [slots, claimed, bytes] = [read.key(key, "key"), read.bytes(signature, "signature"), read.bytes(data, "data")];
    const operation = normalize(algorithm, "verify");
    return operation.run(permitted(slots, operation, "verify"), bytes, claimed);
  }

  /** @type {(algorithm: unknown, extractable: unknown, keyUsages: unknown) => Promise<object>} */
  async generateKey(algorithm, extractable, keyUsages) {
    need(arguments, 3);
    const request = keyRequest(extractable, keyUsages);
    const operation = normalize(algorithm, "generateKey");
    const allowed = operation.steps.usages;
    checkUsages(request.usages, Object.values(allowed).flat(), `${operation.name} keys`);
    /** @type {MadeKey} */
    const made = operation.run();
    if (allowed.secret) return newKey({ ...made, ...request });

    /** @param {"public" | "private"} type */
    const usagesOf = (type) => allowed[type]?.filter((usage) => request.usages.includes(usage)) ?? [];
    return {
      publicKey: newKey({ ...made, material: go().publicKey(made.material.handle), extractable: true, usages: usagesOf("public") }),
      privateKey: newKey({ ...made, ...request, usages: usagesOf("private") }),
    };
  }

  /** @type {(algorithm: unknown, baseKey: unknown, length?: unknown) => Promise<ArrayBuffer>} */
  async deriveBits(algorithm, baseKey, length = null) {
    need(arguments, 2);
    const base = read.key(baseKey, "baseKey");
    const bits = length === null ? null : Number(length) >>> 0;
    const operation = normalize(algorithm, "deriveBits");
    return operation.run(permitted(base, operation, "deriveBits"), bits).buffer;
  }

  /** @type {(algorithm: unknown, baseKey: unknown, derivedKeyType: unknown, extractable: unknown, usages: unknown) => Promise<object>} */
  async deriveKey(algorithm, baseKey, derivedKeyType, extractable, usages) {
    need(arguments, 5);
    const [base, request] = [read.key(baseKey, "baseKey"), keyRequest(extractable, usages)];
    const operation = normalize(algorithm, "deriveBits");
    const [importing, measuring] = [normalize(derivedKeyType, "importKey"), normalize(derivedKeyType, "keyLength")];
    const secret = operation.run(permitted(base, operation, "deriveKey"), measuring.run());
    return importWith(importing, "raw", secret, request);
  }

  /** @type {(format: unknown, keyData: unknown, algorithm: unknown, extractable: unknown, keyUsages: unknown) => Promise<object>} */
  async importKey(format, keyData, algorithm, extractable, keyUsages) {
    need(arguments, 5);
    const form = read.format(format, "format");
    const data = form === "jwk" ? formats().readJWK(keyData) : read.bytes(keyData, "keyData");
    const request = keyRequest(extractable, keyUsages);
    return importWith(normalize(algorithm, "importKey"), form, data, request);
  }

  /** @type {(format: unknown, key: unknown) => Promise<object>} */
  async exportKey(format, key) {
    need(arguments, 2);
    const form = read.format(format, "format");
    const exported = exportFrom(form, read.key(key, "key"));
    return form === "jwk" ? exported : exported.buffer;
  }

  /** @type {(format: unknown, key: unknown, wrappingKey: unknown, wrapAlgorithm: unknown) => Promise<ArrayBuffer>} */
  async wrapKey(format, key, wrappingKey, wrapAlgorithm) {
    need(arguments, 4);
    const [form, wrapped, wrapper] = [read.format(format, "format"), read.key(key, "key"), read.key(wrappingKey, "wrappingKey")];
    const operation = normalize(wrapAlgorithm, "wrapKey", "encrypt");
    permitted(wrapper, operation, "wrapKey");
    const exported = exportFrom(form, wrapped);
    const multiple = operation.name === "AES-KW" ? 8 : 1;
    return operation.run(wrapper, form === "jwk" ? formats().encodeJWK(exported, multiple) : exported).buffer;
  }

  /**
   * @type {(format: unknown, wrappedKey: unknown, unwrappingKey: unknown, unwrapAlgorithm: unknown, keyAlgorithm: unknown,
   *   extractable: unknown, keyUsages: unknown) => Promise<object>}
   */
  async unwrapKey(format, wrappedKey, unwrappingKey, unwrapAlgorithm, keyAlgorithm, extractable, keyUsages) {
    need(arguments, 7);
    const [form, wrapped] = [read.format(format, "format"), read.bytes(wrappedKey, "wrappedKey")];
    const [wrapper, request] = [read.key(unwrappingKey, "unwrappingKey"), keyRequest(extractable, keyUsages)];
    const [operation, importing] = [normalize(unwrapAlgorithm, "unwrapKey", "decrypt"), normalize(keyAlgorithm, "importKey")];
    const bytes = operation.run(permitted(wrapper, operation, "unwrapKey"), wrapped);
    return importWith(importing, form, form === "jwk" ? failingAs("DataError", () => formats().decodeJWK(bytes)) : bytes, request);
  }
}
Object.defineProperty(SubtleCrypto.prototype, Symbol.toStringTag, { value: "SubtleCrypto", configurable: true });

module.exports = { SubtleCrypto, subtle: Object.create(SubtleCrypto.prototype) };
