// Every set of fields that is exact, in every locale. Set EVERY to 1 to try all their widths too, which needs minutes and higher limits.
import { see, random } from "parity";

const EVERY = 400;
const LOCALES = "en-US en-GB en-CA en-AU en-IN de fr es it pt nl sv ja zh".split(" ");
const NUMBER = ["numeric", "2-digit"];
const NAME = ["short", "long", "narrow"];
const OPTIONS = {
  G: ["era", NAME],
  y: ["year", NUMBER],
  M: ["month", [...NUMBER, ...NAME]],
  E: ["weekday", NAME],
  d: ["day", NUMBER],
  B: ["dayPeriod", NAME],
  h: ["hour", NUMBER],
  m: ["minute", NUMBER],
  s: ["second", NUMBER],
  S: ["fractionalSecondDigits", [1, 2, 3]],
  n: ["second", ["numeric"]], // padded, and with one digit after it, a second alone is refused
  z: ["timeZoneName", ["short", "long", "shortOffset", "longOffset", "longGeneric"]],
  c: ["hourCycle", [undefined, "h11", "h12", "h23", "h24"]],
};
const DATES = "y M E d yM Md Ed MEd yMd yMEd Gy GyM GyMd GyMEd".split(" ");
const ENGLISH_DATES = "yd ME yE yME yEd GyME GMd GMEd".split(" ");
const CLOCKS = "hc hmc hmsc hmsSc Bhc Bhmc Bhmsc BhmsSc ms msS".split(" ");
const TIMES = [...CLOCKS, ...CLOCKS.map((set) => `${set}z`), "m", "s", "nS", "S", "B"];

// Gives the options that have this number among all that the letters allow.
function optionsAt(letters, number) {
  const options = {};
  for (const letter of letters) {
    const [name, values] = OPTIONS[letter];
    options[name] = values[number % values.length];
    number = Math.floor(number / values.length);
  }
  return options;
}

function compare(locale, letters, count) {
  const total = [...letters].reduce((product, letter) => product * OPTIONS[letter][1].length, 1);
  count ??= Math.ceil(total / EVERY);
  for (let i = 0; i < count; i++) {
    const options = optionsAt(letters, count === total ? i : random.below(total));
    const time = Date.UTC(2003, random.below(12), 1 + random.below(12), random.below(24), random.below(15), random.below(15), 67);
    see(`${locale} ${JSON.stringify(options)} ${time}`, () => {
      const format = new Intl.DateTimeFormat(locale, { ...options, timeZone: "Europe/Paris" });
      return JSON.stringify([format.format(time), format.formatToParts(time), format.resolvedOptions()]);
    });
  }
}

for (const locale of LOCALES) {
  const dates = locale.startsWith("en") ? [...DATES, ...ENGLISH_DATES] : DATES;
  for (const letters of [...dates, ...TIMES]) compare(locale, letters);
  for (const time of [...TIMES, "z"]) {
    compare(locale, `E${time}`, EVERY === 1 ? undefined : 1);
    for (const date of EVERY === 1 ? dates : [random.pick(dates)]) compare(locale, date + time, EVERY === 1 ? 5 : 1);
  }
}
