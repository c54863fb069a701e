// performance.
"use strict";

module.exports = { performance: { now: () => natives.now(), timeOrigin: Date.now() - natives.now() } };
