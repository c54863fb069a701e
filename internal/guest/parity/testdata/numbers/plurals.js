// Intl.PluralRules in every language that it has.
import { see, random } from "parity";

const LANGUAGES = `af am ar as ast az be bg bn bo bs ca ckb cs cy da de dz el en eo es et eu fa fi fil fo fr fy ga gd gl gu ha he hi hr hu
  hy id ig is it ja jv ka kk km kn ko ku ky lb ln lo lt lv mg mk ml mn mr ms mt my nb ne nl nn no om or pa pl ps pt pt-PT rm ro ru sd si
  sk sl so sq sr su sv sw ta te th ti tk to tr ug uk ur uz vi wo xh yi yo yue zh zu`.split(/\s+/);
const NUMBERS = [
  ...Array.from({ length: 25 }, (_, i) => i),
  ...[40, 50, 80, 90, 100, 101, 102, 103, 111, 112, 800, 1000, 1e6, 1e18, 1e21, 2 ** 57, 2 ** 70, -1, -22, NaN],
  ...[0.1, 0.01, 0.11, 0.5, 1.1, 1.5, 2.2, 2.12, 0.011, 3.4, 10.1, 11.21],
];

for (const language of LANGUAGES) {
  for (const options of [{}, { minimumFractionDigits: 1 + random.below(2) }, { type: "ordinal" }]) {
    const numbers = [...NUMBERS, ...[1, 1, 10, 100, 1000].map((divisor) => random.below(3000) / divisor)];
    see(`${language} ${JSON.stringify(options)}`, () => {
      const rules = new Intl.PluralRules(language, options);
      return [numbers.map((number) => rules.select(number)).join(), rules.resolvedOptions()];
    });
  }
}
const TAGS = "pl-PL ar-EG sr-Latn-RS zh-TW de-CH es-419 pt-AO pt-pt pt-PT-u-nu-latn pt-Latn-PT iw in-ID tl nb-NO ru-u-nu-arab en-ZZ default";
for (const tag of TAGS.split(" ")) {
  see(tag, () => [new Intl.PluralRules([tag, "cs"]).resolvedOptions(), new Intl.PluralRules(tag).select(0)]);
  see(`${tag} is supported`, () => Intl.PluralRules.supportedLocalesOf(tag));
}
