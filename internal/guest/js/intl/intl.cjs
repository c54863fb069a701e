// Intl.
"use strict";

module.exports = { Intl: undefined };
