// Node's process module.
"use strict";

module.exports = require("../web/process.cjs").process;
