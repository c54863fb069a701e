// navigator. It names no browser and no other runtime, and has no product or onLine, by which packages tell one.
"use strict";

const LANGUAGES = Object.freeze(["en-US"]);
let made = false;

class Navigator {
  constructor() {
    if (made) throw Object.assign(new TypeError("Illegal constructor"), { code: "ERR_ILLEGAL_CONSTRUCTOR" });
    made = true;
  }

  get userAgent() { return "hutch"; }
  get hardwareConcurrency() { return 1; }
  get language() { return LANGUAGES[0]; }
  get languages() { return LANGUAGES; }
  get platform() { return natives.platform(); }
  get [Symbol.toStringTag]() { return "Navigator"; }
}

module.exports = { Navigator, navigator: new Navigator() };
