// CryptoKey.
"use strict";

const { exception, typeError } = require("./errors.cjs");

/** Only this module has it, and so only this module makes keys. */
const PERMIT = Symbol("permit");

/** @type {(value: unknown) => KeySlots | undefined} Gives undefined for all but a CryptoKey. */
let slotsOf = () => undefined;

class CryptoKey {
  #slots;
  /** @type {object | undefined} Scripts see copies, so that changing one changes no key. */
  #algorithm;
  /** @type {string[] | undefined} */
  #usages;

  static {
    slotsOf = (value) => (typeof value === "object" && value !== null && #slots in value ? value.#slots : undefined);
  }

  /**
   * @param {symbol} permit
   * @param {KeySlots} slots
   */
  constructor(permit, slots) {
    if (permit !== PERMIT) throw typeError("ERR_ILLEGAL_CONSTRUCTOR", "Illegal constructor");
    this.#slots = slots;
  }

  get type() {
    return this.#slots.material.type;
  }

  get extractable() {
    return this.#slots.extractable;
  }

  get algorithm() {
    if (this.#algorithm) return this.#algorithm;
    const copy = { ...this.#slots.algorithm };
    if (copy.hash) copy.hash = { ...copy.hash };
    if (copy.publicExponent) copy.publicExponent = copy.publicExponent.slice();
    return (this.#algorithm = copy);
  }

  get usages() {
    return (this.#usages ??= [...this.#slots.usages]);
  }

  [Symbol.for("hutch.inspect")]() {
    return { type: this.type, extractable: this.extractable, algorithm: this.algorithm, usages: this.usages };
  }
}
Object.defineProperty(CryptoKey.prototype, Symbol.toStringTag, { value: "CryptoKey", configurable: true });

/** @param {KeySlots} slots */
function newKey(slots) {
  const { type } = slots.material;
  if (type !== "public" && slots.usages.length === 0) throw exception("SyntaxError", `A ${type} key needs at least one usage`);
  return new CryptoKey(PERMIT, slots);
}

/**
 * @param {string[]} usages
 * @param {string[] | undefined} allowed
 * @param {string} what Such as "an HMAC key".
 */
function checkUsages(usages, allowed, what) {
  const wrong = usages.find((usage) => !allowed?.includes(usage));
  if (wrong) throw exception("SyntaxError", `The usage "${wrong}" is not for ${what}`);
}

module.exports = { CryptoKey, checkUsages, newKey, slotsOf };
