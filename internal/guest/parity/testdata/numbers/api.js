// Locales, options and their errors, the shape of the classes, and the toLocale methods.
import { see } from "parity";

const SERVICES = ["NumberFormat", "Collator", "PluralRules", "ListFormat"];
const show = (value) =>
  JSON.stringify(value, (_, member) => (typeof member === "bigint" || member instanceof BigInt ? `${member}n` : member));

const LOCALES = [
  undefined, null, "", [], 5, [5], [undefined], {}, { length: 1, 0: "de" }, "default", "und", ["default", "fr"], ["de", "ru"], "en_US", "e",
  "en", "EN-us", "en-UK", "en-GB", "en-CA", "en-AU", "en-IN", "de-DE", "fr-FR", "es-ES", "it-IT", "pt-BR", "nl-NL", "sv-SE", "ja-JP",
  "zh-CN", "zh-Hans", "zh-Hans-CN", "eng", "en-x-foo", "en-u-nu-latn", "en-US-u-kn",
  "de-DE-u-kf-upper-kn-false", "de-u-co-phonebk", "en-u-ca-gregory",
];
for (const service of SERVICES) {
  for (const locales of LOCALES) see(`${service} ${show(locales)}`, () => new Intl[service](locales).resolvedOptions());
  see(`${service} supported`, () => Intl[service].supportedLocalesOf(["EN-us", "de", "default", "ja-JP-u-nu-latn", "de"]));
  see(`${service} shape`, () => [Intl[service].name, Intl[service].length, `${new Intl[service]()}`, Object.keys(new Intl[service]())]);
  see(`${service} members`, () => Object.getOwnPropertyNames(Intl[service].prototype));
  see(`${service} without new`, () => Intl[service]("de") instanceof Intl[service]);
  see(`${service} extended`, () => new (class extends Intl[service] {})("de").resolvedOptions().locale);
  see(`${service} receiver`, () => Intl[service].prototype.resolvedOptions.call({}));
  see(`${service} order of reading`, () => {
    const read = [];
    new Intl[service]("en", new Proxy({}, { get: (_, name) => void read.push(name) }));
    return read;
  });
  const wrong = ["localeMatcher", "type", "style", "usage"].map((name) => ({ [name]: "x" }));
  for (const options of [null, 5, "text", { localeMatcher: "lookup" }, ...wrong]) {
    see(`${service} ${show(options)}`, () => new Intl[service]("en", options).resolvedOptions());
  }
}

for (const options of [
  { style: "currency" }, { style: "unit" }, { currency: "US" }, { currency: "usd" }, { unit: "parsec" }, { unit: "meter-per-day-per-day" },
  { unit: "acre bit" }, { currencyDisplay: "x" }, { minimumFractionDigits: 21 }, { minimumFractionDigits: -1 },
  { minimumFractionDigits: "2" },
  { maximumFractionDigits: null }, { maximumFractionDigits: NaN }, { maximumFractionDigits: 1.9 }, { maximumFractionDigits: 1n },
  { minimumFractionDigits: 3, maximumFractionDigits: 2 }, { minimumSignificantDigits: 0 }, { minimumIntegerDigits: 22 },
  { minimumSignificantDigits: 3, maximumSignificantDigits: 2 }, { roundingIncrement: 3 }, { roundingIncrement: 5, maximumFractionDigits: 2 },
  { useGrouping: "x" }, { useGrouping: 0 }, { useGrouping: 1 }, { useGrouping: null }, { numberingSystem: "latn" }, { numberingSystem: "a" },
  { style: "currency", currency: "USD", maximumFractionDigits: 0 }, { style: { toString: () => "percent" } },
]) {
  see(`options ${show(options)}`, () => new Intl.NumberFormat("en", options).resolvedOptions());
}
for (const options of [{ numeric: 1 }, { numeric: false }, { caseFirst: "lower" }, { caseFirst: false }, { collation: "phonebk" }]) {
  see(`collator ${show(options)}`, () => new Intl.Collator("de-u-kf-upper-kn", options).resolvedOptions());
}
for (const value of [
  undefined, null, true, "", " 12 ", "12x", "-0", "+1.50", ".5", "5.", "1e3", "1E-2", "1e400", "-Infinity", "1e-400", "0x1fffffffffffffff1",
  "0b11", "-0x1", "1_000", [], [7], {}, new Date(5), { valueOf: () => "12345678901234567890123" }, Object(5n), 10n ** 40n, Symbol.iterator,
]) {
  see(`value ${show(value)}`, () =>
    [undefined, { notation: "scientific" }].map((options) => Intl.NumberFormat("en", options).format(value)));
}
see("bound", () => {
  const [format, collator] = [new Intl.NumberFormat(), new Intl.Collator()];
  return [format.format === format.format, format.format.length, collator.compare === collator.compare, collator.compare.length];
});

const TAGS = [
  "EN-latn-us", "iw-IL", "de-1996-1901", "de-1996-1996", "en-u-nu-latn-ca-gregory-nu-arab", "en-u-kn-true", "en-u-foo-bar-kn",
  "en-z-zz-a-aa-x-u",
  "en-a-aa-a-bb", "en-u", "en-", "x-foo", "es-419", "en-840", "i-klingon", "en-t-de", "abcd", "en-u-a1", "ſv", " en", "zh-Hant-TW", "ru-RU",
];
for (const tag of TAGS) see(`canonical ${tag}`, () => Intl.getCanonicalLocales(tag));
see("canonical list", () => Intl.getCanonicalLocales(["en-us", new Intl.Locale("DE"), "EN-US"]));

const FIELDS = "language script region baseName calendar caseFirst collation hourCycle numeric numberingSystem".split(" ");
for (const args of [
  [], [5], [""], ["ru-Cyrl-RU-u-hc-h12-kn"], ["en", { region: "gb", hourCycle: "h23", numeric: false, calendar: "buddhist" }],
  ["en-u-kf-upper", { language: "DE", script: "latn", numeric: true }], ["en", { region: "x" }], ["en", { hourCycle: "x" }], ["en", null],
]) {
  see(`Locale ${show(args)}`, () => {
    const locale = new Intl.Locale(...args);
    return [`${locale}`, `${new Intl.Locale(locale)}`, ...FIELDS.map((field) => locale[field])];
  });
}
for (const tag of "en en-US en-GB en-CA en-AU en-IN de fr-FR es it pt-BR nl sv ja zh-Hans en-u-hc-h23".split(" ")) {
  see(`Locale ${tag}`, () => {
    const locale = new Intl.Locale(tag);
    return [`${locale.maximize()}`, `${locale.minimize()}`, locale.weekInfo, locale.textInfo, (1234.5).toLocaleString(locale)];
  });
}

const cycle = [1000];
cycle.push(cycle);
for (const args of [[], ["de"], ["en-IN"], [["fr"]], [undefined, { style: "percent" }], ["en", null], ["-"]]) {
  const values = [1234567.891, Object(-0), 10n ** 20n, [1000, null, [2000.5, "a"], undefined], cycle, Float64Array.of(1e3, 0.5)];
  values.forEach((value, i) => see(`toLocaleString ${i} ${show(args)}`, () => value.toLocaleString(...args)));
  see(`localeCompare ${show(args)}`, () => ["b", "A", "a", undefined, 5].map((other) => "a".localeCompare(other, ...args)));
  see(`case ${show(args)}`, () => ["İIıiß ΑΣ".toLocaleLowerCase(...args), "İIıiß ας".toLocaleUpperCase(...args)]);
}
see("options that change", () => {
  const options = { numeric: true };
  const before = "2".localeCompare("10", "en", options);
  options.numeric = false;
  return [before, "2".localeCompare("10", "en", options), "ä".localeCompare("z", ["sv"]), "ä".localeCompare("z", ["de"])];
});
for (const [type, method] of [
  [Number, "toLocaleString"], [BigInt, "toLocaleString"], [Array, "toLocaleString"], [Uint8Array, "toLocaleString"],
  [String, "localeCompare"], [String, "toLocaleLowerCase"], [String, "toLocaleUpperCase"],
]) {
  see(`${type.name} ${method}`, () => [type.prototype[method].name, type.prototype[method].length]);
  for (const receiver of [null, "Ab", 12]) see(`${type.name} ${method} of ${receiver}`, () => type.prototype[method].call(receiver));
}
