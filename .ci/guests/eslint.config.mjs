// Run from the root of the repository, to which the patterns are relative.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    files: ["internal/guest/js/**/*.cjs", "internal/agent/interpreter/kernels/node/*.cjs"],
    languageOptions: { sourceType: "commonjs", globals: globals.node },
    rules: {
      eqeqeq: "error",
      "no-redeclare": ["error", { builtinGlobals: false }], // the modules in web define the globals
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      strict: ["error", "global"],
    },
  },
  {
    files: ["internal/guest/js/{compiled,embedded,globals}.cjs", "internal/guest/js/{intl,node,web}/**/*.cjs"],
    languageOptions: { globals: { natives: "readonly" } },
  },
  {
    files: ["internal/guest/parity/testdata/**/*.{js,cjs}", "script/testdata/globals/*.js"],
    languageOptions: { globals: { ...globals.node, PromiseRejectionEvent: "readonly", context: "readonly" } },
    rules: {
      eqeqeq: "error",
      "no-sparse-arrays": "off", // they are inputs
      "no-unused-vars": ["error", { argsIgnorePattern: "^_", varsIgnorePattern: "^_" }],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
  {
    files: ["internal/guest/parity/testdata/webstreams/generated.js"],
    rules: { "no-constant-binary-expression": "off" }, // it has (ended = true) && ...
  },
];
