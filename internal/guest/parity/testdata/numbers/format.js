// Intl.NumberFormat over generated options, in every locale.
import { see, random } from "parity";

const ROUNDS = 40;
const LOCALES = "en-US en-GB en-CA en-AU en-IN de-DE fr-FR es-ES it-IT pt-BR nl-NL sv-SE ja-JP zh-CN".split(" ");
const EDGES = [0, -0, 1, -1, 2, 0.5, 1.5, 2.5, 1.005, 0.05, 999.5, 1000, -1000, 1001, 9999, 99999, 999999, 999500, 1e6, 1e9, 1e21, 1e-7];
const pick = (words) => random.pick(words.split(" "));
const digits = (count) => random.text(count, "01234567890599");

function value() {
  const sign = random.below(4) ? "" : "-";
  switch (random.below(12)) {
    case 0: case 1: case 2: return random.pick(EDGES);
    case 3: return random.pick([NaN, Infinity, -Infinity, 1e300, 5e-324]);
    case 4: return BigInt(sign + digits(1 + random.below(24)));
    case 5: return `${sign}${digits(random.below(22))}.${digits(1 + random.below(22))}`;
    case 6: case 7: return Number(`${sign}${digits(1 + random.below(4))}e${random.below(24) - 8}`);
    default: return Number(`${sign}${digits(random.below(8))}.${digits(1 + random.below(5))}`);
  }
}

function options() {
  const style = pick("decimal decimal percent currency currency unit");
  const out = { style };
  const maybe = (name, oneIn, make) => void (random.below(oneIn) === 0 && (out[name] = make()));
  if (style === "currency") {
    out.currency = pick("USD EUR GBP JPY CNY CHF cad AUD");
    maybe("currencyDisplay", 2, () => pick("code symbol narrowSymbol name"));
    maybe("currencySign", 2, () => pick("accounting accounting standard"));
  } else if (style === "unit") {
    out.unit = pick("day hour percent celsius kilometer-per-hour megabyte");
    out.unitDisplay = pick("long short narrow");
  }
  maybe("notation", 2, () => pick("compact compact compact scientific engineering standard"));
  maybe("compactDisplay", 2, () => "long");
  maybe("signDisplay", 3, () => pick("auto never always exceptZero negative"));
  maybe("useGrouping", 4, () => random.pick([true, false, "min2", "auto", "always", "true", ""]));
  maybe("minimumIntegerDigits", 8, () => 1 + random.below(7));
  maybe("minimumFractionDigits", 5, () => random.below(4));
  maybe("maximumFractionDigits", 4, () => random.pick([0, 1, 2, 3, 5, 20]));
  maybe("minimumSignificantDigits", 8, () => 1 + random.below(4));
  maybe("maximumSignificantDigits", 6, () => random.pick([1, 2, 3, 4, 7, 21]));
  maybe("roundingPriority", 8, () => pick("auto morePrecision lessPrecision"));
  maybe("roundingMode", 3, () => pick("ceil floor expand trunc halfCeil halfFloor halfExpand halfTrunc halfEven"));
  maybe("trailingZeroDisplay", 6, () => "stripIfInteger");
  maybe("roundingIncrement", 10, () => random.pick([2, 5, 10, 20, 25, 50, 100, 250, 5000]));
  if (out.roundingIncrement && random.below(4)) out.minimumFractionDigits = out.maximumFractionDigits = random.below(4);
  return out;
}

// With stripIfInteger, Node 20 obeys roundingPriority and then reports it as auto.
function resolved(format) {
  const all = format.resolvedOptions();
  if (all.trailingZeroDisplay === "stripIfInteger") delete all.roundingPriority;
  return JSON.stringify(all);
}

for (const locale of LOCALES) {
  for (let round = 0; round < ROUNDS; round++) {
    const given = options();
    // With an increment, Node invents digits for a huge number: 1e300 becomes 1.0000000000000004e300.
    const values = Array.from({ length: 5 }, value).map((each) => (given.roundingIncrement && each === 1e300 ? "1e300" : each));
    see(`${locale} ${JSON.stringify(given)} ${values.join(" ")}`, () => {
      const format = new Intl.NumberFormat(locale, given);
      const parts = format.formatToParts(values[0]).map(({ type, value }) => `${type}:${value}`);
      return [values.map(format.format).join(" | "), parts.join("|"), round % 4 === 0 && resolved(format)].join("\n");
    });
  }
}
