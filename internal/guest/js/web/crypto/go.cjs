// Go's set of functions, and the little else that crypto.subtle and node:crypto share.
"use strict";

const { concat } = require("../octets.cjs");

/** The code of an error about what Node has and this runtime lacks. */
const UNSUPPORTED = "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM";

/** @type {Builtins["crypto"] | undefined} */
let loaded;

/**
 * Adds the advice, which Go doesn't know, to such errors.
 * @param {Function} call
 */
const advised =
  (call) =>
  (/** @type {unknown[]} */ ...args) => {
    try {
      return call(...args);
    } catch (/** @type {any} */ error) {
      if (error?.code === UNSUPPORTED) error.message += `; ${natives.useNode()}`;
      throw error;
    }
  };

/** @returns {Builtins["crypto"]} */
function go() {
  if (loaded) return loaded;
  /** @type {any} */
  const functions = natives.builtin("crypto");
  for (const name of Object.keys(functions)) functions[name] = advised(functions[name]);
  return (loaded = functions);
}

/**
 * Views an ArrayBuffer, or any view of one, as bytes. Of all else it gives undefined.
 * @param {unknown} value
 * @returns {Uint8Array | undefined}
 */
function view(value) {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  const isBuffer = value instanceof ArrayBuffer || (typeof SharedArrayBuffer === "function" && value instanceof SharedArrayBuffer);
  return isBuffer ? new Uint8Array(value) : undefined;
}

/**
 * @param {Uint8Array} bytes They are copied.
 * @returns {SecretKey}
 */
const secretKey = (bytes) => ({ type: "secret", bytes: new Uint8Array(bytes) });

/**
 * Gives the members of a JWK that hold the key itself, in Node's order.
 * @param {KeyMaterial} material
 * @returns {Record<string, string>}
 */
function jwkMembers(material) {
  if (material.type === "secret") {
    return { kty: "oct", k: Reflect.apply(material.bytes.toBase64, material.bytes, [{ alphabet: "base64url", omitPadding: true }]) };
  }
  const jwk = go().exportJWK(material.handle);
  return jwk.kty === "OKP" ? { crv: jwk.crv, ...(jwk.d ? { d: jwk.d } : {}), x: jwk.x, kty: jwk.kty } : jwk;
}

module.exports = { UNSUPPORTED, concat, go, jwkMembers, secretKey, view };
