import { gunzipSync, gzipSync } from "node:zlib";
import { gzip, ungzip } from "pako";
export default [gunzipSync(gzip("from pako")).toString(), Buffer.from(ungzip(gzipSync("to pako"))).toString()];
