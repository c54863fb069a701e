// X509Certificate.
"use strict";

const { go } = require("../../web/crypto/go.cjs");
const { checkType, invalidArgType, invalidArgValue, unsupported } = require("../errors.cjs");
const { keyObject, materialOf } = require("./keys.cjs");
const { toBuffer, toBytes } = require("./values.cjs");

/**
 * As in Node, a value is quoted if it could pass for more than one name.
 * @param {GeneralName} name
 */
function showName({ kind, value }) {
  if (!kind) throw unsupported("names in certificates other than hosts, IP addresses, e-mail addresses and URIs");
  if (!/[^ -~]|["',\\]/.test(value)) return `${kind}:${value}`;
  const escape = (/** @type {string} */ character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${kind}:"${value.replace(/["\\]/g, "\\$&").replace(/[^ -~]|,/g, escape)}"`;
}

/**
 * Matches a host as OpenSSL does: one * in the first label, with at least two labels after it.
 * @param {string} pattern
 * @param {string} host
 */
function matchesHost(pattern, host) {
  const wildcard = /^(?!xn--)(?:([a-z0-9-]*)\*|\*([a-z0-9-]+))((?:\.[a-z0-9-]+){2,})$/.exec(pattern);
  if (!wildcard) return pattern === host;
  const [, start = "", end = "", domain] = wildcard;
  const label = host.endsWith(domain) ? host.slice(0, -domain.length) : "";
  if (start + end === "") return /^([a-z0-9-]+|\*)$/.test(label);
  return /^(?!xn--)[a-z0-9-]+$/.test(label) && label.startsWith(start) && label.endsWith(end);
}

/**
 * @param {unknown} key
 * @param {"public" | "private"} type
 */
function handleOf(key, type) {
  const material = materialOf(key);
  if (!material) throw invalidArgType("pkey", "an instance of KeyObject", key);
  if (material.type !== type) throw invalidArgValue("pkey", key);
  return material.handle;
}

class X509Certificate {
  #info;
  /** @type {unknown} */
  #publicKey;

  /** @param {unknown} data PEM or DER. */
  constructor(data) {
    this.#info = go().parseCertificate(toBytes(data, "buffer"));
  }

  get subject() {
    return this.#info.subject;
  }

  get issuer() {
    return this.#info.issuer;
  }

  get subjectAltName() {
    return this.#info.altNames?.map(showName).join(", ");
  }

  get infoAccess() {
    return this.#info.access?.map(showName).join("\n");
  }

  get serialNumber() {
    return this.#info.serialNumber;
  }

  get validFrom() {
    return this.#info.validFrom;
  }

  get validTo() {
    return this.#info.validTo;
  }

  get validFromDate() {
    return new Date(this.#info.notBefore);
  }

  get validToDate() {
    return new Date(this.#info.notAfter);
  }

  get ca() {
    return this.#info.ca;
  }

  /** Despite its name, these are the extended usages. */
  get keyUsage() {
    return this.#info.usages;
  }

  get raw() {
    return toBuffer(this.#info.raw.slice());
  }

  get publicKey() {
    return (this.#publicKey ??= keyObject(go().certificateKey(this.#info.handle)));
  }

  get fingerprint() {
    return this.#fingerprint("sha1");
  }

  get fingerprint256() {
    return this.#fingerprint("sha256");
  }

  get fingerprint512() {
    return this.#fingerprint("sha512");
  }

  /** @param {string} hash */
  #fingerprint(hash) {
    return go().digest(hash, this.#info.raw).toHex().toUpperCase().replace(/..\B/g, "$&:");
  }

  /** @param {unknown} publicKey */
  verify(publicKey) {
    return go().isSignedBy(this.#info.handle, handleOf(publicKey, "public"));
  }

  /** @param {unknown} privateKey */
  checkPrivateKey(privateKey) {
    return go().sameKey(handleOf(privateKey, "private"), handleOf(this.publicKey, "public"));
  }

  /** @param {unknown} issuer */
  checkIssued(issuer) {
    if (!(issuer instanceof X509Certificate)) throw invalidArgType("otherCert", "an instance of X509Certificate", issuer);
    return go().isIssuedBy(this.#info.handle, issuer.#info.handle);
  }

  /** @type {(host: string, options?: object) => string | undefined} */
  checkHost(host, options) {
    checkType(host, "name", "string");
    if (options !== undefined || host.startsWith(".")) throw unsupported("checkHost with options, or for a whole domain");
    const names = this.#info.altNames?.filter(({ kind }) => kind === "DNS").map(({ value }) => value) ?? [];
    return (names.length > 0 ? names : [this.#info.commonName]).find((name) => name && matchesHost(name.toLowerCase(), host.toLowerCase()));
  }

  /** @param {string} address */
  checkIP(address) {
    checkType(address, "ip", "string");
    return go().hasAddress(this.#info.handle, address) ? address : undefined;
  }

  checkEmail() {
    throw unsupported("X509Certificate's checkEmail");
  }

  toLegacyObject() {
    throw unsupported("X509Certificate's toLegacyObject");
  }

  toString() {
    return this.#info.pem;
  }

  toJSON() {
    return this.#info.pem;
  }

  [Symbol.for("hutch.inspect")]() {
    const { subject, issuer, validFrom, validTo, fingerprint256, serialNumber } = this;
    return { subject, issuer, validFrom, validTo, fingerprint256, serialNumber };
  }
}

module.exports = { X509Certificate };
