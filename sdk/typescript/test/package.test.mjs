// The package as it is installed: its entries, its launcher, and the search for the binary.
import assert from "node:assert/strict";
import { chmodSync, copyFileSync, cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { buildSync } from "esbuild";
import { findBinary } from "../dist/binary.js";
import { here, start, test } from "./support.mjs";

const WORKS = { status: 0, printed: "true 1" };
const binary = findBinary();

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

/** Makes a project that has the package, and gives its program. */
function install(dir) {
  const folder = join(dir, "node_modules/hutch-sandbox");
  cpSync(here("../dist"), join(folder, "dist"), { recursive: true });
  copyFileSync(here("../package.json"), join(folder, "package.json"));
  chmodSync(join(folder, "dist/launcher.js"), 0o755);
  writeFileSync(join(dir, "package.json"), "{}");
  copyFileSync(here("programs/both.cjs"), join(dir, "both.cjs"));
  return join(dir, "both.cjs");
}

test("require, import and a bundle each have one copy, and prefer the platform's package", async ({ dir }) => {
  const project = dir();
  const program = install(project);
  link(binary, join(project, `node_modules/hutch-sandbox-${process.platform}-${process.arch}/bin/hutch`));
  const bundles = Object.entries({ esm: "out/app.mjs", cjs: "out/app.cjs" }).map(([format, name]) => {
    const outfile = join(project, name);
    assert.deepEqual(
      buildSync({ entryPoints: [program], bundle: true, minify: true, platform: "node", format, outfile }).warnings,
      [],
    );
    return outfile;
  });
  const env = { ...process.env, HUTCH_BIN: "/no/such" };
  for (const file of [program, ...bundles]) assert.deepEqual(await start([file], { env }).ended, WORKS);
});

test("the launcher passes over itself on PATH, and gives hutch's status", async ({ dir }) => {
  const project = dir();
  install(project);
  const launcher = join(project, "node_modules/hutch-sandbox/dist/launcher.js");
  link(launcher, join(project, "first/hutch"));
  link(binary, join(project, "second/hutch"));
  const launch = (folders) => {
    const env = { ...process.env, HUTCH_BIN: "", PATH: folders.map((folder) => join(project, folder)).join(delimiter) };
    return start([launcher, "run", "--", "/bin/sh", "-c", "echo hi; exit 3"], { env, stdio: ["ignore", "pipe", "ignore"] }).ended;
  };
  assert.deepEqual(await launch(["first", "second"]), { status: 3, printed: "hi" });
  assert.deepEqual(await launch(["first"]), { status: 125, printed: "" });
});

test("a binary that is missing, old or something else is a clear error", async ({ open, dir }) => {
  const folder = dir();
  await assert.rejects(open({ binary: join(folder, "none") }), {
    code: "binary_missing",
    message: /install hutch-sandbox-.*HUTCH_BIN.*PATH/,
  });
  const newer = `read line; echo '{"jsonrpc":"2.0","id":1,"result":{"protocol":99,"version":"9"}}'; read line`;
  for (const [index, [script, code, message]] of [
    ["#!/no/such/interpreter", "binary_missing", /cannot start/],
    ["#!/bin/sh\nexit 2", "version_mismatch", /status 2 before it answered/],
    ["#!/bin/sh\necho Usage; exec sleep 60", "version_mismatch", /does not speak/],
    [`#!/bin/sh\n${newer}`, "version_mismatch", /protocol 99/],
  ].entries()) {
    const fake = join(folder, `hutch${index}`);
    writeFileSync(fake, script + "\n", { mode: 0o755 });
    await assert.rejects(open({ binary: fake }), { code, message });
  }
});
