// Intl.Locale. It holds any tag; what it tells of a locale, it tells only for those that are exact.
"use strict";

const { booleanOption, coerceOptions, inexact, keywordOption, stringOption } = require("./options.cjs");
const { baseName, localeTags, parseTag, tagText } = require("./tag.cjs");

/** @typedef {import("./tag.cjs").Tag} Tag */

// The first for a language is its likeliest.
const FULL_TAGS = (
  "en-Latn-US en-Latn-GB en-Latn-CA en-Latn-AU en-Latn-IN de-Latn-DE fr-Latn-FR es-Latn-ES it-Latn-IT pt-Latn-BR nl-Latn-NL" +
  " sv-Latn-SE ja-Jpan-JP zh-Hans-CN"
).split(" ");

/** @param {object} locale */
function tagOf(locale) {
  const tag = localeTags.get(locale);
  if (!tag) throw new TypeError("An Intl.Locale method was called on an incompatible receiver");
  return tag;
}

/**
 * Gives the script and the region that a tag has or implies.
 * @type {(tag: Tag, what: string) => { script: string, region: string }}
 */
function likely(tag, what) {
  for (const full of FULL_TAGS) {
    const [language, script, region] = full.split("-");
    if (tag.language === language && (tag.script ?? script) === script && (tag.region ?? region) === region) return { script, region };
  }
  throw inexact(`${what} for the locale "${tagText(tag)}"`);
}

/** @type {(options: Record<string, any>, name: string, shape: RegExp) => string | undefined} */
function subtagOption(options, name, shape) {
  const value = stringOption(options, name);
  if (value !== undefined && !shape.test(value)) throw new RangeError("Incorrect locale information provided");
  return value;
}

class Locale {
  /**
   * @param {any} text
   * @param {unknown} [given]
   */
  constructor(text, given = undefined) {
    if (typeof text !== "string" && Object(text) !== text) throw new TypeError("The first argument must be a string or an Intl.Locale");
    const options = coerceOptions(given);
    const tag = parseTag(`${text}`);
    tag.language = subtagOption(options, "language", /^([a-z]{2,3}|[a-z]{5,8})$/i) ?? tag.language;
    tag.script = subtagOption(options, "script", /^[a-z]{4}$/i) ?? tag.script;
    tag.region = subtagOption(options, "region", /^([a-z]{2}|\d{3})$/i) ?? tag.region;
    for (const [key, value] of Object.entries({
      ca: keywordOption(options, "calendar"),
      co: keywordOption(options, "collation"),
      hc: stringOption(options, "hourCycle", ["h11", "h12", "h23", "h24"]),
      kf: stringOption(options, "caseFirst", ["upper", "lower", "false"]),
      kn: booleanOption(options, "numeric")?.toString(),
      nu: keywordOption(options, "numberingSystem"),
    })) {
      if (value !== undefined) tag.keywords.set(key, value);
    }
    localeTags.set(this, parseTag(tagText(tag)));
  }

  toString() {
    return tagText(tagOf(this));
  }

  maximize() {
    const tag = tagOf(this);
    return new Locale(tagText({ ...tag, ...likely(tag, "maximize") }));
  }

  minimize() {
    const tag = tagOf(this);
    const { region } = likely(tag, "minimize");
    const bare = { ...tag, script: undefined, region: undefined };
    return new Locale(tagText(likely(bare, "minimize").region === region ? bare : { ...bare, region }));
  }

  get language() {
    return tagOf(this).language;
  }

  get script() {
    return tagOf(this).script;
  }

  get region() {
    return tagOf(this).region;
  }

  get baseName() {
    return baseName(tagOf(this));
  }

  get numeric() {
    return tagOf(this).keywords.get("kn") === "";
  }

  get textInfo() {
    likely(tagOf(this), "textInfo");
    return { direction: "ltr" };
  }

  get weekInfo() {
    const tag = tagOf(this);
    if (["ca", "fw", "rg"].some((key) => tag.keywords.has(key))) throw inexact(`weekInfo for the locale "${tagText(tag)}"`);
    const { region } = likely(tag, "weekInfo");
    return {
      firstDay: "BR CA IN JP US".includes(region) ? 7 : 1,
      weekend: region === "IN" ? [7] : [6, 7],
      minimalDays: "DE ES FR GB IT NL SE".includes(region) ? 4 : 1,
    };
  }
}

/** @type {(name: string, read: (tag: Tag) => unknown) => void} */
function addGetter(name, read) {
  Reflect.defineProperty(Locale.prototype, name, {
    configurable: true,
    get() {
      return read(tagOf(this));
    },
  });
}

for (const [name, key] of Object.entries({ calendar: "ca", caseFirst: "kf", collation: "co", hourCycle: "hc", numberingSystem: "nu" })) {
  addGetter(name, (tag) => tag.keywords.get(key));
}
for (const name of ["calendars", "collations", "hourCycles", "numberingSystems", "timeZones"]) {
  addGetter(name, () => {
    throw inexact(`Intl.Locale's ${name}`);
  });
}
Reflect.defineProperty(Locale.prototype, Symbol.toStringTag, { value: "Intl.Locale", configurable: true });

module.exports = { Locale };
