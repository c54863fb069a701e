// node:path.
"use strict";

module.exports = natives.platform() === "win32" ? require("./path/win32.cjs") : require("./path/posix.cjs");
