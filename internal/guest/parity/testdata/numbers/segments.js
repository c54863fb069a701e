// Intl.Segmenter.
import { see, random } from "parity";

const PIECES = [
  ..."ab1# \r\n\t\0é日😀👩👍🏽❤©🇩🇪🇫🏴각가กำकषिক্ক្ក္က", "\u0301", "\u200d", "\u200c", "\ufe0f", "\u20e3", "\u094d", "\u093c", "\u0600",
  "\u1100", "\u1161", "\u11a8", "\u{e0067}", "\ud800", "\udc00", "\ufffd", "👩\u200d", "क\u094d",
];
const segmenter = new Intl.Segmenter();
for (let i = 0; i < 300; i++) {
  const text = Array.from({ length: random.below(14) }, () => random.pick(PIECES)).join("");
  see(JSON.stringify(text), () => Array.from(segmenter.segment(text), ({ index, segment }) => [index, segment.length]).join(" "));
}
for (const at of [undefined, -1, -0.5, 0, 1, 2, 4.9, 5, 6, 7, "1", NaN, Infinity, 1n]) {
  see(`containing ${at}`, () => segmenter.segment("a👍🏽\r\n").containing(at));
}
for (const text of [undefined, null, 12, "", Symbol("s")]) see(`segment ${String(text)}`, () => [...segmenter.segment(text)]);
for (const locale of [undefined, "en", "en-US", "th", "ko-KR", "default", ["und", "de"], "en-u-nu-arab", "e"]) {
  see(`locale ${locale}`, () => new Intl.Segmenter(locale, { granularity: "grapheme" }).resolvedOptions());
}
for (const options of [null, "word", { granularity: "line" }]) see(JSON.stringify(options), () => new Intl.Segmenter("en", options));
see("without new", () => Intl.Segmenter());
see("supported", () => Intl.Segmenter.supportedLocalesOf(["pl", "en-GB", "default"]));
see("iterator", () => {
  const iterator = segmenter.segment("a")[Symbol.iterator]();
  return [`${segmenter}`, `${iterator}`, iterator[Symbol.iterator]() === iterator, iterator.next(), iterator.next(), iterator.next()];
});
