import { Readable } from "node:stream";
import { parse } from "csv-parse";
import { parse as parseSync } from "csv-parse/sync";
const rows = await Readable.from(['a,b\n1,"x', '\ny"\n']).pipe(parse({ columns: true, cast: true })).toArray();
export default [rows, parseSync("\ufeffa,é\n", { bom: true })];
