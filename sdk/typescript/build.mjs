// Builds dist. The runtimes all load the CommonJS files, `import` through import.mjs, so that each class exists once.
// Bundlers get ES modules, since an ES bundle cannot `require` the runtime's own modules.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

process.chdir(dirname(fileURLToPath(import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const { options, fileNames } = ts.parseJsonConfigFileContent(JSON.parse(readFileSync("tsconfig.json", "utf8")), ts.sys, ".");
// Checking the types is the job of `npm run lint`, and would double the time.
const { diagnostics } = ts.createProgram(fileNames, { ...options, noCheck: true, types: [] }).emit();
if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));

mkdirSync("dist/bundler");
writeFileSync("dist/bundler/package.json", '{ "type": "module" }\n');
const compilerOptions = { target: options.target, module: ts.ModuleKind.ES2022, removeComments: true };
for (const file of fileNames.filter((name) => !["import.mts", "launcher.ts"].includes(basename(name)))) {
  const { outputText } = ts.transpileModule(readFileSync(file, "utf8"), { compilerOptions });
  writeFileSync(`dist/bundler/${basename(file, ".ts")}.js`, outputText);
}

try {
  copyFileSync("../../LICENSE", "LICENSE");
} catch (error) {
  if (error.code !== "ENOENT") throw error; // a copy of this folder brings its own
}
