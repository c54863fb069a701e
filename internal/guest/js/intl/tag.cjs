// Language tags: Unicode locale identifiers (UTS 35), parsed and put in their canonical form.
"use strict";

/**
 * @typedef {object} Tag
 * @property {string} language
 * @property {string} [script]
 * @property {string} [region]
 * @property {string[]} variants
 * @property {string[]} attributes Those of the -u- extension.
 * @property {Map<string, string>} keywords Those of the -u- extension. A key that stands alone has the value "".
 * @property {string[]} extensions The others, each with its singleton, and private use last.
 */

const SHAPE = new RegExp(
  "^([a-z]{2,3}|[a-z]{5,8})(?:-([a-z]{4}))?(?:-([a-z]{2}|\\d{3}))?((?:-(?:[a-z\\d]{5,8}|\\d[a-z\\d]{3}))*)" +
    "((?:-[a-wyz\\d](?:-[a-z\\d]{2,8})+)*)(?:-(x(?:-[a-z\\d]{1,8})+))?$",
  "i",
);

// Codes that were replaced, and the three-letter codes of much-used languages.
const LANGUAGES =
  " in:id iw:he ji:yi jw:jv mo:ro tl:fil ara:ar chi:zh cmn:zh deu:de dut:nl eng:en fra:fr fre:fr ger:de heb:he hin:hi ita:it" +
  " jpn:ja kor:ko nld:nl pol:pl por:pt rus:ru spa:es swe:sv tur:tr zho:zh ";
const REGIONS =
  " BU:MM DD:DE FX:FR TP:TL UK:GB YD:YE ZR:CD 036:AU 076:BR 124:CA 156:CN 250:FR 276:DE 356:IN 380:IT 392:JP 528:NL 724:ES" +
  " 752:SE 826:GB 840:US ";

/** @type {(table: string, code: string) => string} */
function current(table, code) {
  const at = table.indexOf(` ${code}:`);
  return at < 0 ? code : table.slice(at + code.length + 2, table.indexOf(" ", at + 1));
}

/** @type {(subtags: string[], tag: Tag) => boolean} */
function readKeywords(subtags, { attributes, keywords }) {
  const [first, ...rest] = `-${subtags.join("-")}`.split(/-(?=..(?:-|$))/);
  attributes.push(...new Set(first.split("-").slice(1).sort()));
  for (const keyword of rest) {
    const [key, value] = [keyword.slice(0, 2), keyword.slice(3)];
    if (!/^.[a-z]$/.test(key)) return false;
    if (!keywords.has(key)) keywords.set(key, value === "true" || (value === "yes" && key[0] === "k") ? "" : value);
  }
  return true;
}

/**
 * Gives undefined for a tag that isn't well formed.
 * @param {string} text
 * @returns {Tag | undefined}
 */
function tryTag(text) {
  if (!SHAPE.test(text)) return undefined;
  const [, language, script, region, variants, extensions, privateUse] = /** @type {string[]} */ (SHAPE.exec(text.toLowerCase()));
  /** @type {Tag} */
  const tag = {
    language: current(LANGUAGES, language),
    script: script && script[0].toUpperCase() + script.slice(1),
    region: region && current(REGIONS, region.toUpperCase()),
    variants: variants.split("-").slice(1).sort(),
    attributes: [],
    keywords: new Map(),
    extensions: [],
  };
  if (new Set(tag.variants).size < tag.variants.length) return undefined;
  let singletons = "";
  for (const extension of extensions.split(/-(?=.-)/).slice(1)) {
    if (singletons.includes(extension[0])) return undefined;
    singletons += extension[0];
    if (extension[0] !== "u") tag.extensions.push(extension);
    else if (!readKeywords(extension.split("-").slice(1), tag)) return undefined;
  }
  if (privateUse) tag.extensions.push(privateUse);
  return tag;
}

/** @param {string} text */
function parseTag(text) {
  const tag = tryTag(text);
  if (!tag) throw new RangeError("Incorrect locale information provided");
  return tag;
}

/** @param {Tag} tag */
const baseName = ({ language, script, region, variants }) => [language, script, region, ...variants].filter(Boolean).join("-");

/** @param {Tag} tag */
function tagText(tag) {
  const keywords = Array.from(tag.keywords, ([key, value]) => (value ? `${key}-${value}` : key)).sort();
  const unicode = [...tag.attributes, ...keywords].join("-");
  const extensions = tag.extensions.filter((extension) => extension[0] !== "x");
  if (unicode) extensions.push(`u-${unicode}`);
  return [baseName(tag), ...extensions.sort(), ...tag.extensions.filter((extension) => extension[0] === "x")].join("-");
}

/**
 * The tag of each Intl.Locale.
 * @type {WeakMap<object, Tag>}
 */
const localeTags = new WeakMap();

module.exports = { baseName, localeTags, parseTag, tagText, tryTag };
