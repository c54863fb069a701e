// Time zones: their aliases, offsets and names. Set EVERY to 1 to try far more times.
import { see, random } from "parity";

const EVERY = 20;
const ENGLISH = "en en-GB en-CA en-AU en-IN".split(" ");
const OTHERS = "de fr es it pt nl sv ja zh".split(" ");
const FORMS = ["short", "long", "shortOffset", "longOffset", "shortGeneric", "longGeneric"];
const inArea = (area, cities) => cities.split(" ").map((city) => `${area}/${city}`);
// These have their long names in every language.
const COMMON = [
  "UTC",
  "Etc/GMT+5",
  ...inArea("America", "New_York Toronto Chicago Denver Phoenix Los_Angeles Anchorage Halifax Sao_Paulo Bogota Lima"),
  ...inArea("Europe", "London Dublin Paris Berlin Madrid Rome Amsterdam Stockholm Athens Helsinki Lisbon Moscow"),
  ...inArea("Asia", "Dubai Jerusalem Kolkata Bangkok Jakarta Singapore Shanghai Hong_Kong Taipei Seoul Tokyo"),
  ...inArea("Australia", "Sydney Brisbane Adelaide Perth"),
  ...inArea("Africa", "Lagos Nairobi Johannesburg"),
  ...inArea("Pacific", "Auckland Honolulu"),
];
const RARE = [
  ...inArea("America", "Indiana/Knox Argentina/San_Luis St_Johns Nuuk Mexico_City Havana Ciudad_Juarez Punta_Arenas Nassau Scoresbysund"),
  ...inArea("Africa", "Casablanca Windhoek Cairo Juba Accra Sao_Tome"),
  ...inArea("Asia", "Kathmandu Tehran Almaty Beirut Ho_Chi_Minh Kuala_Lumpur Yangon"),
  ...inArea("Europe", "Kyiv Istanbul Minsk Oslo Jersey Sarajevo"),
  ...inArea("Pacific", "Apia Chatham Kiritimati Kanton Norfolk"),
  ...["Australia/Lord_Howe", "Antarctica/Troll", "Atlantic/Reykjavik", "Etc/GMT-14", "Etc/Greenwich"],
];
const between = (from, to) => Date.UTC(from + random.below(to - from), 0, 1, random.below(365 * 24), random.below(60));

function compare(locale, timeZone, timeZoneName, times) {
  see(`${locale} ${timeZone} ${timeZoneName} ${times}`, () => {
    const format = new Intl.DateTimeFormat(locale, { timeZone, timeZoneName, day: "numeric", hour: "numeric", minute: "numeric", second: "numeric" });
    return times.map(format.format);
  });
}

const some = (list) => (EVERY === 1 ? list : [random.pick(list)]);
for (const zone of [...COMMON, ...RARE]) {
  for (const form of FORMS) {
    const times = [Date.UTC(2024, 0, 15), Date.UTC(2024, 6, 15), between(1850, 1970), between(1970, 2000), between(2000, 2025)];
    for (const locale of some(ENGLISH)) compare(locale, zone, form, times);
  }
}
for (const zone of COMMON) {
  for (const form of FORMS.slice(0, 4)) {
    for (const locale of some(OTHERS)) compare(locale, zone, form, [Date.UTC(2024, 0, 15), Date.UTC(2024, 6, 15), between(1850, 1970)]);
  }
}
for (const locale of OTHERS) {
  for (const zone of ["UTC", "Europe/Paris", "America/New_York", "Asia/Tokyo"]) compare(locale, zone, "longGeneric", [Date.UTC(2024, 6, 15)]);
}

// Around the hour that is skipped and the hour that comes twice, and at the ends of time.
for (const form of FORMS) {
  for (const change of [Date.UTC(2024, 2, 10, 7), Date.UTC(2024, 10, 3, 6)]) {
    compare("en", "America/Toronto", form, [-3600001, -1, 0, 3600000].map((ms) => change + ms));
  }
  compare("en", "America/New_York", form, [-8.64e15, -1, 0, Date.UTC(2040, 11, 31, 12), Date.UTC(2500, 6, 1), 8.64e15]);
}

const ALIASES = "utc Etc/UTC gmt Etc/GMT+0 Zulu EST EST5EDT CET PST IST us/eastern ASIA/KOLKATA Europe/Kiev america/port-au-prince GB Japan";
const INVALID = ["", " ", "Local", "Europe", "Eastern", "Europe/Nowhere", "Europe/Paris ", "../Europe/Paris", "+01:00", "GMT+1", "-", "Asia/To\u212ayo", null, 5];
for (const timeZone of [...ALIASES.split(" "), ...INVALID]) {
  see(`the zone ${timeZone}`, () => new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone);
}
