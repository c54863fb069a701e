import { text } from "node:stream/consumers";
import { stringify } from "csv-stringify";
export default await text(stringify([{ a: 'x"y', b: new Date(5) }], { header: true }));
