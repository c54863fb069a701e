// Intl.PluralRules and Intl.ListFormat.
import { see, random } from "parity";

const LOCALES = "en en-US en-GB en-CA en-AU en-IN de-DE fr-FR es-ES it-IT pt-BR nl-NL sv-SE ja-JP zh-CN".split(" ");
const NUMBERS = [
  ...Array.from({ length: 25 }, (_, i) => i),
  ...[80, 101, 111, 112, 113, 122, 800, 1e6, 2e6, 1e6 + 1, 1e6 + 0.5, 1e18, 1e21],
  ...[-1, -2, -0, 0.5, 0.9995, 1.0004, 1.5, 2.5, NaN, Infinity, "1"],
];
const DIGITS = [
  {}, { minimumFractionDigits: 1 }, { maximumFractionDigits: 0 }, { maximumSignificantDigits: 1 }, { minimumSignificantDigits: 2 },
  { minimumIntegerDigits: 3 }, { maximumSignificantDigits: 1, roundingPriority: "morePrecision" },
];
const ITEMS = [
  "a", "Iris", "hijo", "hielo", "Hiato", "hi", "oro", "Hoy", "8", "80", "11", "11 km",
  "110", "ícono", "日本", "{0}", " ", "\ud800",
];

for (const locale of LOCALES) {
  for (const type of ["cardinal", "ordinal"]) {
    for (const digits of DIGITS) {
      see(`${locale} ${type} ${JSON.stringify(digits)}`, () => {
        const rules = new Intl.PluralRules(locale, { type, ...digits });
        return [NUMBERS.map((number) => rules.select(number)).join(), rules.resolvedOptions()];
      });
    }
  }
  for (const type of ["conjunction", "disjunction", "unit"]) {
    for (const style of ["long", "short", "narrow"]) {
      const lists = [0, 1, 2, 3, 5].map((length) => Array.from({ length }, () => random.pick(ITEMS)));
      see(`${locale} ${type} ${style}`, () => {
        const format = new Intl.ListFormat(locale, { type, style });
        return [lists.map((list) => format.format(list)), format.formatToParts(lists[3]), format.resolvedOptions()];
      });
    }
  }
}
for (const type of ["conjunction", "disjunction"]) {
  see(`Spanish ${type}`, () => ITEMS.map((item) => new Intl.ListFormat("es", { type }).format(["x", item])));
}
for (const list of [undefined, null, 5, "abc", new Set(["a", "b"]), ["a", 1], [""], ["", ""], ["a", "", "c"], {}]) {
  see(`list ${JSON.stringify(list)}`, () => new Intl.ListFormat().format(list));
  see(`parts ${JSON.stringify(list)}`, () => new Intl.ListFormat().formatToParts(list));
}
