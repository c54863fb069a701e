// For what uses the TypeScript SDK from outside its folder. Run from the root of the repository, to which the patterns are relative.
import { createRequire } from "node:module";

const require = createRequire(new URL("../../sdk/typescript/", import.meta.url));

export default [
  require("@eslint/js").configs.recommended,
  ...require("typescript-eslint").configs.recommended,
  { languageOptions: { globals: require("globals").node }, rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["**/*.js"], rules: { "no-undef": "off" } }, // these are guests, whose hosts give them globals
];
