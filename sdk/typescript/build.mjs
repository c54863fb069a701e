// Builds dist. The runtimes all load the CommonJS files, `import` through import.mjs, so that each class exists once.
// Bundlers get ES modules, since an ES bundle cannot `require` the runtime's own modules.
import { copyFileSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

process.chdir(dirname(fileURLToPath(import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const { options, fileNames } = ts.parseJsonConfigFileContent(JSON.parse(readFileSync("tsconfig.json", "utf8")), ts.sys, ".");
// Checking the types, and so reading Node's, is the job of `npm run lint`.
const { diagnostics } = ts.createProgram(fileNames, { ...options, noCheck: true, types: [] }).emit();
if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));

// Only the declarations that the entry leads to are kept. A Set's loop also visits what is added to it.
const declarations = new Set(["index.d.ts"]);
for (const file of declarations) {
  const { importedFiles } = ts.preProcessFile(readFileSync(`dist/${file}`, "utf8"));
  for (const { fileName } of importedFiles) if (fileName.startsWith("./")) declarations.add(`${basename(fileName, ".js")}.d.ts`);
}
for (const file of readdirSync("dist")) if (file.endsWith(".d.ts") && !declarations.has(file)) rmSync(`dist/${file}`);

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
