// Node's assert/strict module.
"use strict";

module.exports = require("../assert.cjs").strict;
