// Intl.RelativeTimeFormat in every locale, unit and style.
import { see, random } from "parity";

const EVERY = 6;
const LOCALES = "en en-GB en-CA en-AU en-IN de fr es it pt nl sv ja zh".split(" ");
const UNITS = "second minute hour day week month quarter year".split(" ");
const USUAL = [-3, -2, -1, 0, 1, 2];
const ODD = [-0, 3, 0.5, -1.5, 1.004, 1.006, -0.004, 0.9994, 0.9995, 0.9996, 1.0004, 1.0005, 1.9994, 1.9995, -2.005, 0.995, -0.005,
  11, 21, 1000, -1234.5678, 12345, 1e6, 2e6, 1e17, 1e-9];

for (const locale of LOCALES) {
  for (const style of ["long", "short", "narrow"]) {
    for (const numeric of ["always", "auto"]) {
      const format = new Intl.RelativeTimeFormat(locale, { style, numeric });
      for (const unit of UNITS) {
        const values = numeric === "auto" ? USUAL : [-1, 1];
        const odd = EVERY === 1 ? ODD : [random.pick(ODD)];
        see(`${locale} ${style} ${numeric} ${unit} ${odd}`, () =>
          JSON.stringify([[...values, ...odd].map((n) => format.format(n, unit)), format.formatToParts(random.pick(odd), `${unit}s`)]),
        );
      }
    }
  }
}

const { RelativeTimeFormat } = Intl;
const english = new RelativeTimeFormat("en", { numeric: "auto" });
see("resolved", () => [new RelativeTimeFormat(), new RelativeTimeFormat("de-DE-u-nu-latn", { style: "narrow" })].map((f) => f.resolvedOptions()));
see("a named part", () => english.formatToParts(-1, "day"));
see("conversions", () => [english.format("3", { toString: () => "days" }), english.format(null, "year")]);
see("shape", () => [RelativeTimeFormat.length, `${english}`, RelativeTimeFormat.supportedLocalesOf(["fr", "en-GB"])]);
for (const [value, unit] of [[NaN, "day"], [Infinity, "day"], [1, "Day"], [1, "dayss"], [1], [1n, "day"], [1, "millisecond"]]) {
  see(`format ${value} ${unit}`, () => english.format(value, unit));
}
for (const options of [null, 5, { style: "tiny" }, { numeric: true }, { numberingSystem: "x" }]) {
  see(`options ${JSON.stringify(options)}`, () => new RelativeTimeFormat("en", options).resolvedOptions());
}
see("without new", () => RelativeTimeFormat());
see("another receiver", () => english.format.call({}, 1, "day"));
