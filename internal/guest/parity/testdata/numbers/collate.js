// Intl.Collator over generated strings, with every option.
import { see, random } from "parity";

const ROUNDS = 2;
const ALPHABETS = {
  ascii: "aabAB cZz0019-_.,'\"/+$~@\t\0",
  digits: "0001239 .-aA²½٣３①",
  latin: "aAeEoOuUnNsSdDlyzåÅäÄöÖøæÆœéÈêếệñÑüÜűßẞðđþÞthłıİāǎǚç·’'ªﬁ™ａＡ\u0301\u0308\u0323\u0304\u030a\u00ad\u00a0 -",
  symbols: "😀😂🥲🫠👍🏽❤\ufe0f\u200d🇩🇪✅⭐→€£₹©°…—“”\"«§!?a1\u20e3\ud800\ue000\ufffd",
  european: "αάΑσςΣωиИйЙеёЁгґіїяaz\u0306\u0323",
  scripts: "אבכך\u05b8اأآبيئهة\u064eकखि्ंकাোகொกขเแาำ่가각간나ㄱაԱa",
  kana: "あアｱぁァかカｶがガﾞきはばぱつっんーｰいうおをゝゞヽヾ、。　a",
  han: "一丁中国國語语東京山田马馬门們金钱錢红紅王李张吉𠮷𠮟﨑々あa1",
  indic: "କଡ\u0b3cୋୈಕಳೋೋಂകൿണൺ്ൊാකොෝ්",
  eastern: "ກສຫໜນເໄາຳ່ཀརྐྲཱིུ་།ကသဿာါျ့်ဦកអា្ំ់",
};
// Where they throw instead: see package collation's tests.
const isLacking = (locale, usage, name) => (usage === "search" ? name === "scripts" || name === "eastern" : locale === "zh" && name === "han");

// ICU skips what two strings start with, and can then split a number, or part an accent from its punctuation. We keep to the rules.
function isMishandled(locale, { usage, numeric, ignorePunctuation }, letter) {
  const isTailored = usage === "search" || /phonebk|es|sv|ja|zh/.test(locale);
  return (numeric && isTailored && "٣３".includes(letter)) || (ignorePunctuation && "\u200d\ufe0f\u00ad\u20e3ﾞ\u17c6\u17cb".includes(letter));
}

function options() {
  return {
    usage: random.pick(["sort", "sort", "sort", "search"]),
    sensitivity: random.pick(["base", "accent", "case", "variant", "variant", undefined]),
    caseFirst: random.pick(["upper", "lower", undefined, undefined]),
    numeric: random.pick([true, false]),
    ignorePunctuation: random.pick([true, false, false]),
  };
}

// Most pairs are nearly alike, so that accents and case get to decide.
function pair(letters) {
  const a = Array.from({ length: random.below(5) }, () => random.pick(letters));
  const b = a.map((letter) => (random.below(3) ? letter : letters.at(letters.indexOf(letter) - random.below(3))));
  if (random.below(2)) b.splice(random.below(b.length + 1), random.below(2), random.pick(letters));
  return [a.join(""), b.join("")];
}

for (const locale of "en en-GB de de-u-co-phonebk fr es it pt nl sv ja zh".split(" ")) {
  for (const [name, alphabet] of Object.entries(ALPHABETS)) {
    for (let round = 0; round < ROUNDS; round++) {
      const given = round === 0 ? {} : options();
      if (isLacking(locale, given.usage, name) || (locale.endsWith("phonebk") && given.usage === "search")) continue;
      const letters = [...alphabet].filter((letter) => !isMishandled(locale, given, letter));
      const pairs = Array.from({ length: 20 }, () => pair(letters));
      see(`${locale} ${name} ${JSON.stringify(given)}`, () => {
        const { compare } = new Intl.Collator(locale, given);
        return pairs.map(([a, b]) => `${a.toWellFormed()} ${"<=>"[compare(a, b) + 1]} ${b.toWellFormed()}`).join("; ");
      });
    }
  }
}

// Every character of the much-used blocks, in one order.
const BLOCKS = [
  [0x20, 0x17f], [0x391, 0x3a1], [0x3a3, 0x3ce], [0x400, 0x45f], [0x5d0, 0x5ea], [0x621, 0x63a], [0x641, 0x652], [0x905, 0x939],
  [0xb15, 0xb28], [0xc92, 0xca8], [0xd12, 0xd3a], [0xd9a, 0xdb1], [0xe8c, 0xea3], [0xf49, 0xf69], [0x1000, 0x108f], [0x1780, 0x17dd],
  [0xe01, 0xe3a], [0x1ea0, 0x1ef9], [0x2010, 0x2027], [0x20a0, 0x20a7], [0x2190, 0x21ff], [0x2600, 0x27bf], [0x3041, 0x3096],
  [0x30a1, 0x30f6], [0x7e00, 0x7f40], [0x9400, 0x9620], [0xac00, 0xac40], [0xff01, 0xff9f], [0x1f5f0, 0x1f64f], [0x1f900, 0x1f9ff],
];
const all = BLOCKS.flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, i) => String.fromCodePoint(first + i)));
for (const locale of ["en", "ja"]) {
  let sorted;
  for (let i = 0; i < all.length; i += 100) {
    see(`${locale} from ${i}`, () => (sorted ??= all.toSorted(new Intl.Collator(locale).compare)).slice(i, i + 100).join(""));
  }
}
// Letters that have no place of their own are still ordered by their scripts, and rare Han characters by their radicals.
const NAMES = ("ꞵeta ⲁⲃ Яна ⰰ ნინო ܐܒ ހަސަން ⵣ ಕಾವ್ಯ അനു ଅଜୟ නිමල් ꯀ ສົມ བཀྲ་ཤིས မောင် សុខ "
  + "ᠮᠣ ᏣᎳ ᐃᓄ 김 あい ㄅ ꆈ 𠮷田 吉田 㐀 𡉏 𣏌 䲜 山 龍").split(" ");
for (const locale of ["en", "ja"]) see(`names in ${locale}`, () => NAMES.toSorted(new Intl.Collator(locale).compare));
see("names of properties", () => ["__proto__", "10", "9", "length", "constructor", "-0", "0"].sort((a, b) => a.localeCompare(b)));
see("long strings", () => {
  const { compare } = new Intl.Collator();
  return ["b", "A", "a", "á", "-", ""].map((end) => "x".repeat(300) + end).sort(compare).map((text) => text.slice(300));
});
see("long numbers", () =>
  ["9".repeat(254), "1".repeat(255), "1".repeat(300), "2", "0".repeat(300)].sort(Intl.Collator("en", { numeric: true }).compare));
