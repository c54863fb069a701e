import prettyBytes from "pretty-bytes";
export default [prettyBytes(1337), prettyBytes(1337e6, { locale: "fr", maximumFractionDigits: 2 })];
