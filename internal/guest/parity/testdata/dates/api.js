// env: TZ=Asia/Kolkata
// The shape of Intl.DateTimeFormat, its errors, and the methods of Date.
import { see } from "parity";

const { DateTimeFormat } = Intl;
const date = new Date(Date.UTC(2024, 1, 29, 18, 45, 6, 789));

see("the default", () => JSON.stringify([DateTimeFormat().resolvedOptions(), new DateTimeFormat().format(date)]));
see("shape", () => [DateTimeFormat.name, DateTimeFormat.length, `${DateTimeFormat()}`, DateTimeFormat() instanceof DateTimeFormat]);
see("members", () => [Object.getOwnPropertyNames(DateTimeFormat.prototype).sort(), Object.keys(DateTimeFormat.prototype), Object.keys(DateTimeFormat())]);
see("a subclass", () => {
  class Short extends DateTimeFormat {}
  return [new Short("de").format(date), new Short() instanceof Short];
});
see("format is bound once", () => {
  const format = new DateTimeFormat("en-GB");
  return [format.format === format.format, format.format === new DateTimeFormat("en-GB").format, [date, 0].map(format.format)];
});
see("now", () => DateTimeFormat("en", { era: "long", year: "numeric" }).format().endsWith("Anno Domini"));
see("resolved options are a copy", () => {
  DateTimeFormat().resolvedOptions().locale = "changed";
  return DateTimeFormat().resolvedOptions().locale;
});
see("supported", () => DateTimeFormat.supportedLocalesOf(["EN-us", "de-DE-u-hc-h12", "ja"]));
see("another receiver", () => DateTimeFormat.prototype.formatToParts.call({}, date));
see("format of the prototype", () => DateTimeFormat.prototype.format);

for (const value of [null, true, "5", "2024-01-01", -1.9, 8.64e15, 8.64e15 + 1, NaN, new Date(NaN), {}, [], 1n, Symbol.iterator]) {
  see(`format ${String(value)}`, () => DateTimeFormat("en", { second: "numeric", fractionalSecondDigits: 3 }).format(value));
}

const OPTIONS = [
  undefined, null, {}, 5, "long", { timeZone: "UTC" }, { timeZoneName: "short" }, { era: "short" }, { weekday: "long" }, { hour: "2-digit" },
  { hour12: false }, { hour12: 0 }, { hour12: "false" }, { hour12: null }, { hour12: true, hourCycle: "h23" }, { hourCycle: "h25" },
  { dayPeriod: "long", hour: "numeric" }, { month: "long", day: "numeric" }, { month: "tiny" }, { year: "long" }, { day: 2 }, { day: null },
  { month: { toString: () => "short" } }, { dateStyle: "medium" }, { timeStyle: "short" }, { dateStyle: "full", timeStyle: "long" },
  { dateStyle: "short", year: "numeric" }, { timeStyle: "short", timeZoneName: "short" },
  { fractionalSecondDigits: 2 }, ...[0, 4, "2", 1.9, NaN].map((fractionalSecondDigits) => ({ second: "numeric", fractionalSecondDigits })),
  { calendar: "gregory", numberingSystem: "latn" }, { calendar: "x" }, { formatMatcher: "basic" }, { formatMatcher: "x" },
  { localeMatcher: "x" }, { timeZone: "Mars/Olympus" }, Object.create({ month: "long" }),
];
OPTIONS.forEach((options, i) => {
  const label = `${i} ${JSON.stringify(options)}`;
  see(`resolved ${label}`, () => JSON.stringify(new DateTimeFormat("en-US", options).resolvedOptions()));
  for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
    see(`${method} ${label}`, () => date[method]("en-US", options));
  }
});

const LOCALES = [undefined, [], "default", "en-gb", ["fr-FR", "de"], "en-US-u-ca-gregory-nu-latn", "sv-SE", "en-CA", "zh-Hans-CN", "en_US", "", null];
for (const locales of LOCALES) {
  see(`locales ${locales}`, () => [date.toLocaleString(locales), date.toLocaleDateString(locales), date.toLocaleTimeString(locales)]);
}
see("an unknown style", () => DateTimeFormat("en", { dateStyle: "huge" }));
see("an invalid date", () => [new Date(NaN).toLocaleString(), new Date(NaN).toLocaleDateString("?", { day: "x" })]);
see("not a date", () => Date.prototype.toLocaleString.call(5));
see("in an array", () => [date, date].toLocaleString("de"));
see("the Indian calendar", () => {
  const format = DateTimeFormat("en-US-u-ca-indian", { timeZone: "UTC" });
  const days = Array.from({ length: 800 }, (_, day) => Date.UTC(2023, 2, day));
  return [[Date.parse("0000-01-01T12:00Z"), ...days].map(format.format), format.formatToParts(date), format.resolvedOptions()];
});
