// node:stream/promises.
"use strict";

/** @param {any[]} stages Options may follow them. */
function pipeline(...stages) {
  return new Promise((resolve, reject) => {
    const status = require("./status.cjs");
    const last = stages.at(-1);
    const isStage = status.isNodeStream(last) || status.isIterable(last) || status.isWebWritable(last) || status.isWebPair(last);
    const options = last && typeof last === "object" && !isStage ? stages.pop() : {};
    require("./pipeline.cjs").run(stages, options, (error, value) => (error ? reject(error) : resolve(value)));
  });
}

/** @type {(stream: unknown, options?: { cleanup?: boolean }) => Promise<void>} */
function finished(stream, options) {
  return new Promise((resolve, reject) => {
    const stop = require("./finished.cjs").finished(stream, options, (/** @type {unknown} */ error) => {
      if (options?.cleanup) stop();
      if (error) reject(error);
      else resolve();
    });
  });
}

module.exports = { finished, pipeline };
