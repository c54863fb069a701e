// Styles, hour cycles, and the names of months, days and times of day, in every locale.
import { see, random } from "parity";

const EVERY = 4;
const LOCALES = "en en-GB en-CA en-AU en-IN de-DE fr-FR es-ES it-IT pt-BR nl-NL sv-SE ja-JP zh-CN".split(" ");
const STYLES = [undefined, "full", "long", "medium", "short"];
const CYCLES = [{ hour12: true }, { hour12: false }, ...["h11", "h12", "h23", "h24"].map((hourCycle) => ({ hourCycle }))];
const HOUR = 3600e3;
const upTo = (count) => Array.from({ length: count }, (_, i) => i);

function compare(locale, options, times) {
  see(`${locale} ${JSON.stringify(options)}`, () => {
    const format = new Intl.DateTimeFormat(locale, options);
    return JSON.stringify([times.map(format.format), format.formatToParts(times[0]), format.resolvedOptions()]);
  });
}

for (const locale of LOCALES) {
  const times = [Date.UTC(2003, 8, 5, 0, 7, 8), Date.UTC(1999, 5, 26, 12), Date.UTC(2031, 0, 1, 21, 30)];
  for (const dateStyle of STYLES) {
    for (const timeStyle of STYLES) {
      compare(locale, { dateStyle, timeStyle }, times);
      for (const cycle of EVERY === 1 ? CYCLES : [random.pick(CYCLES)]) compare(locale, { dateStyle, timeStyle, ...cycle }, times);
    }
  }
  for (const tagged of ["h11", "h12", "h23", "h24"]) {
    for (const options of [{}, { hour: "numeric" }, { hour: "2-digit", minute: "2-digit" }]) {
      for (const cycle of [{}, ...CYCLES]) {
        if (random.below(EVERY * EVERY) === 0) compare(`${locale}-u-hc-${tagged}`, { ...options, ...cycle }, times);
      }
    }
  }
  for (const width of ["long", "short", "narrow"]) {
    const months = upTo(12).map((month) => Date.UTC(2024, month, 1 + month));
    compare(locale, { month: width }, months);
    compare(locale, { weekday: width }, months);
    compare(locale, { weekday: width, month: width, day: "numeric" }, months);
    compare(locale, { era: width, year: "numeric" }, [-8.64e15, -62198755200000, -62167219200000, -62135596800000, -12219292800001, 8.64e15]);
    const hours = [...upTo(24).map((hour) => hour * HOUR), 12 * HOUR + 1, 12 * HOUR + 1e3, 12 * HOUR + 60e3, 60e3];
    compare(locale, { dayPeriod: width }, hours);
    compare(locale, { dayPeriod: width, hour: "numeric", minute: "numeric", hour12: true }, hours.slice(-4));
    compare(locale, { dayPeriod: width, hour: "numeric", minute: "numeric", second: "numeric", hour12: true }, hours.slice(-4));
  }
}
