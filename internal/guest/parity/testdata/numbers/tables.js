// What the tables of each locale hold: compact steps, currencies and units.
import { see } from "parity";

const words = (text) => text.trim().split(/\s+/);
const ENGLISH = words("en en-GB en-CA en-AU en-IN");
const OTHERS = words("de fr es it pt nl sv ja zh");

// Those with a symbol or unusual digits in some locale, and a few with neither.
const CURRENCIES = words(`
  ADP AED AFN ALL AMD AOA ARS ATS AUD AZN BAM BBD BDT BEF BGM BGN BGO BHD BIF BMD BND BOB BRL BSD BWP BYN BYR BZD CAD CHF CLF CLP CNY COP
  CRC CUC CUP CYP CZK DEM DJF DKK DOP EEK EGP ESP EUR FJD FKP FRF GBP GEL GHS GIP GNF GTQ GYD HKD HNL HRK HUF IDR IEP ILP ILR ILS INR IQD
  IRR ISK JMD JOD JPY KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LTL LUF LVL LYD MGA MGF MMK MNT MRO MTP MUR MXN MYR NAD NGN NIO NOK
  NPR NZD OMR PHP PKR PLN PTE PYG RHD RON RSD RUB RUR RWF SBD SCR SEK SGD SHP SLL SOS SRD SSP STD STN SYP THB TMM TND TOP TRL TRY TTD TWD
  UAH UGX USD UYI UYU UYW VEF VND VUV WST XAF XCD XCG XOF XPF XXX XYZ YER ZAR ZMK ZMW ZWD ZWG`);
const NAMED = words("USD EUR GBP JPY CNY CHF CAD AUD");
const NAMED_IN_ENGLISH = words("NZD INR BRL MXN SEK NOK DKK PLN CZK HUF RUB TRY KRW SGD HKD TWD ZAR AED SAR ILS THB IDR PHP");
const UNITS = words(`
  year month week day hour minute second millisecond kilometer meter centimeter mile kilometer-per-hour kilogram gram liter celsius percent
  byte kilobyte megabyte gigabyte terabyte`);
const UNITS_IN_ENGLISH = words(`
  acre bit degree fahrenheit fluid-ounce foot gallon gigabit hectare inch kilobit megabit microsecond mile-scandinavian milliliter
  millimeter nanosecond ounce petabyte pound stone terabit yard`);

const shown = (locale, options, values) => values.map(new Intl.NumberFormat(locale, options).format).join(" | ");

for (const locale of [...ENGLISH, ...OTHERS]) {
  const isEnglish = ENGLISH.includes(locale);
  const powers = Array.from({ length: 20 }, (_, power) => [10 ** power, 1.5 * 10 ** power, -2 * 10 ** power]).flat();
  for (const more of [{}, { compactDisplay: "long" }, { style: "currency", currency: "EUR" }]) {
    see(`${locale} compact ${JSON.stringify(more)}`, () => shown(locale, { notation: "compact", ...more }, powers));
  }
  for (const currencyDisplay of ["symbol", "narrowSymbol"]) {
    for (let i = 0; i < CURRENCIES.length; i += 20) {
      const some = CURRENCIES.slice(i, i + 20);
      see(`${locale} ${currencyDisplay} ${some}`, () =>
        some.map((currency) => shown(locale, { style: "currency", currency, currencyDisplay }, [1])).join(" | "));
    }
  }
  const own = { es: ["MXN"], pt: ["BRL"], sv: ["SEK"] }[locale] ?? [];
  for (const currency of [...NAMED, ...(isEnglish ? NAMED_IN_ENGLISH : own)]) {
    const options = { style: "currency", currency, currencyDisplay: "name", minimumFractionDigits: 0 };
    see(`${locale} name ${currency}`, () => shown(locale, options, [0, 1, 1.5, 2, 1e6]));
  }
  const simple = isEnglish ? [...UNITS, ...UNITS_IN_ENGLISH] : UNITS;
  const ratios = simple.filter((unit) => !unit.includes("-per-")).map((unit) => `foot-per-${unit}`);
  for (const unit of isEnglish ? [...simple, ...ratios, "mile-per-hour", "mile-per-gallon", "meter-per-second"] : simple) {
    see(`${locale} ${unit}`, () =>
      ["long", "short", "narrow"].map((unitDisplay) => shown(locale, { style: "unit", unit, unitDisplay }, [1, 2, 1e6])).join(" / "));
  }
}
