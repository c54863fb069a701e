// The response to a data: or blob: URL.
"use strict";

const { Content } = require("./content.cjs");
const { Headers, freeze } = require("./headers.cjs");
const { responseOf } = require("./response.cjs");

/** @param {string} url */
function readData(url) {
  const match = /^data:([^,]*?)(; *base64 *)?,(.*)$/i.exec(url);
  if (!match) throw new Error("the data: URL has no comma");
  const [, named, base64, escaped] = match;
  const data = escaped.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  const bytes = base64 ? Uint8Array.fromBase64(data) : Uint8Array.from(data, (character) => character.charCodeAt(0));
  const type = require("./mime.cjs").normalize(named.replace(/^ *;/, "text/plain;")) || "text/plain;charset=US-ASCII";
  return { bytes, fields: { "content-type": type } };
}

/** @param {string} url */
function readBlob(url) {
  const blob = require("./objecturl.cjs").blobs.get(url);
  if (!blob) throw new Error("no blob has this URL");
  return { bytes: require("./blob.cjs").bytesOf(blob), fields: { "content-length": blob.size, "content-type": blob.type } };
}

/** @param {import("./request.cjs").RequestState} request */
function respond(request) {
  if (request.signal?.aborted) throw request.signal.reason;
  const url = request.url.href.replace(/#.*/, "");
  const { bytes, fields } = request.url.protocol === "data:" ? readData(url) : readBlob(url);
  return responseOf({ statusText: "OK", headers: freeze(new Headers(fields)), content: new Content({ bytes }), url, type: "basic" });
}

module.exports = { respond };
