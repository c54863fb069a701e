// The response to a data: URL.
"use strict";

const { extract } = require("./body.cjs");
const { Headers, freeze } = require("./headers.cjs");
const { responseOf } = require("./response.cjs");

/** @param {import("./request.cjs").RequestState} request */
function respond(request) {
  if (request.signal?.aborted) throw request.signal.reason;
  const url = request.url.href.replace(/#.*/, "");
  const match = /^data:([^,]*?)(; *base64 *)?,(.*)$/i.exec(url);
  if (!match) throw new Error("the data: URL has no comma");
  const [, type, base64, escaped] = match;
  const data = escaped.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  const bytes = base64 ? Uint8Array.fromBase64(data) : Uint8Array.from(data, (character) => character.charCodeAt(0));
  const headers = freeze(new Headers({ "content-type": type.replace(/^;/, "text/plain;") || "text/plain;charset=US-ASCII" }));
  return responseOf({ statusText: "OK", headers, content: extract(bytes, headers), url, type: "basic" });
}

module.exports = { respond };
