import { IntlMessageFormat } from "intl-messageformat";
const message = "{n, plural, one {# Datei} other {# Dateien}} am {when, date, long} für {price, number, ::currency/EUR}";
export default new IntlMessageFormat(message, "de").format({ n: 1200, when: 1.7e12, price: 9.5 });
