// Node's buffer module.
"use strict";

module.exports = { Buffer: undefined };
