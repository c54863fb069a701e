// A FormData as a body, and a body as a FormData.
"use strict";

const { File, bytesOf } = require("./blob.cjs");
const { FormData } = require("./form.cjs");
const { concat, decode, encode } = require("./octets.cjs");

/** @type {(text: string) => string} */
const crlf = (text) => text.replace(/\r\n?|\n/g, "\r\n");
/** @type {(name: string) => string} */
const quote = (name) => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;

/** @param {Iterable<import("./form.cjs").Entry>} form */
function serialize(form) {
  const random = new Uint8Array(16);
  natives.randomize(random.buffer);
  const boundary = `----formdata-${random.toHex()}`;
  const parts = [];
  for (const [name, value] of form) {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quote(crlf(name))}`;
    if (typeof value === "string") {
      parts.push(encode(`${head}\r\n\r\n${crlf(value)}\r\n`));
    } else {
      const type = value.type || "application/octet-stream";
      parts.push(encode(`${head}; filename=${quote(value.name)}\r\nContent-Type: ${type}\r\n\r\n`), bytesOf(value), encode("\r\n"));
    }
  }
  return { bytes: concat([...parts, encode(`--${boundary}--\r\n`)]), type: `multipart/form-data; boundary=${boundary}` };
}

/**
 * Gives the value of one of a header's parameters.
 * @param {string} header
 * @param {string} name
 */
function parameter(header, name) {
  for (const [, key, quoted, bare] of header.matchAll(/;\s*([\w*-]+)=(?:"([^"]*)"|([^;\s]*))/g)) {
    if (key.toLowerCase() === name) return (quoted ?? bare).replace(/%(22|0D|0A)/gi, decodeURIComponent);
  }
  return undefined;
}

const malformed = () => new TypeError("Failed to parse body as FormData.");

/**
 * Gives the index of text in bytes, where it must be.
 * @param {Uint8Array} bytes
 * @param {string} text
 * @param {number} from
 */
function find(bytes, text, from) {
  const wanted = encode(text);
  for (let at = from; (at = bytes.indexOf(wanted[0], at)) >= 0; at++) {
    if (wanted.every((byte, i) => bytes[at + i] === byte)) return at;
  }
  throw malformed();
}

/**
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {string} type The body's Content-Type.
 */
function parse(bytes, type) {
  const form = new FormData();
  if (/^application\/x-www-form-urlencoded\s*(;|$)/i.test(type)) {
    for (const [name, value] of require("./params.cjs").parse(decode(bytes))) form.append(name, value);
    return form;
  }
  if (!/^multipart\/form-data\s*;/i.test(type)) {
    throw new TypeError('Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded".');
  }
  const delimiter = `--${parameter(type, "boundary")}`;
  for (let at = find(bytes, delimiter, 0) + delimiter.length; decode(bytes.slice(at, at + 2)) !== "--"; ) {
    const start = find(bytes, "\r\n\r\n", at) + 4;
    const end = find(bytes, `\r\n${delimiter}`, start);
    const head = decode(bytes.slice(at, start));
    const disposition = /^content-disposition:(.*)/im.exec(head)?.[1] ?? "";
    const [name, filename] = [parameter(disposition, "name"), parameter(disposition, "filename")];
    if (name === undefined) throw malformed();
    const content = bytes.subarray(start, end);
    const options = { type: /^content-type:(.*)/im.exec(head)?.[1].trim() ?? "text/plain" };
    form.append(name, filename === undefined ? decode(content) : new File([content], filename, options));
    at = end + 2 + delimiter.length;
  }
  return form;
}

module.exports = { parse, serialize };
