"use strict";
{
  const fs = require("fs");
  if (parseInt(process.versions.node) < 18) throw new Error(`this is Node ${process.version}`);
  let line = Buffer.alloc(0);
  while (!line.includes(10)) {
    const part = Buffer.alloc(65536);
    line = Buffer.concat([line, part.subarray(0, fs.readSync(0, part) || process.exit(1))]);
  }
  const end = line.indexOf(10);
  const { token, files } = JSON.parse(line.toString("utf8", 0, end));
  /** @param {string} name */
  const load = (name) => {
    if (!name.startsWith("./")) return require(name);
    const module = { exports: {} };
    const options = { filename: `hutch:${name.slice(2)}` };
    require("vm").compileFunction(files[name.slice(2)], ["module", "require"], options)(module, load);
    return module.exports;
  };
  // Only here does import() resolve from the working directory.
  const importer = (/** @type {string} */ name, /** @type {any} */ options) => import(name, options);
  load("./kernel.cjs").main({ token, reader: files["reader.cjs"], unread: line.subarray(end + 1), importer });
}
