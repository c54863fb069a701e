// Finds the hutch binary.
import { Buffer } from "node:buffer";
import { closeSync, existsSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import process from "node:process";
import { HutchError } from "./errors.js";

const PLATFORM_PACKAGE = `hutch-sandbox-${process.platform}-${process.arch}`;
const SUFFIX = process.platform === "win32" ? ".exe" : "";
const IN_PACKAGE = `${PLATFORM_PACKAGE}/bin/hutch${SUFFIX}`;
const CURES = `install ${PLATFORM_PACKAGE}, which is an optional dependency of hutch-sandbox, set HUTCH_BIN to the binary's path, or put hutch on PATH`;

/** Gives the absolute path of the binary that was chosen, or else the platform package's, HUTCH_BIN, or the one on PATH. */
export function findBinary(chosen?: string): string {
  if (chosen !== undefined) return named(chosen, "the option binary");
  const found = packaged() ?? (process.env.HUTCH_BIN ? named(process.env.HUTCH_BIN, "HUTCH_BIN") : onPath("hutch"));
  if (found === undefined) throw new HutchError("binary_missing", `there is no hutch binary: ${CURES}`);
  return found;
}

function named(name: string, setting: string): string {
  const found = basename(name) === name ? onPath(name) : resolve(name);
  if (found !== undefined && isProgram(found)) return found;
  throw new HutchError(
    "binary_missing",
    `${setting} is ${JSON.stringify(name)}, which is no hutch binary that can be run: ${CURES}`,
  );
}

function packaged(): string | undefined {
  const self = typeof __filename === "string" ? __filename : undefined;
  try {
    if (self && basename(self) === "binary.js") return createRequire(self).resolve(IN_PACKAGE);
    // We are in a bundle. Bun's resolver would download a package that it cannot find from there.
    const bundle = [self, process.argv[1]].find((file) => file && existsSync(file));
    const from = bundle && realpathSync(bundle);
    const ours = from && installed("hutch-sandbox", from); // pnpm keeps a package's dependencies beside its real folder
    return (ours && installed(IN_PACKAGE, join(realpathSync(ours), "package.json"))) || (from && installed(IN_PACKAGE, from));
  } catch {
    return undefined;
  }
}

/** Looks for a path in each node_modules above a file. */
function installed(path: string, file: string): string | undefined {
  const dir = dirname(file);
  if (dir === file) return undefined;
  const candidate = join(dir, "node_modules", path);
  return existsSync(candidate) ? candidate : installed(path, dir);
}

function onPath(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .filter((dir) => isAbsolute(dir) && !dir.endsWith(join("node_modules", ".bin")))
    .map((dir) => join(dir, name.endsWith(SUFFIX) ? name : name + SUFFIX))
    .find((file) => isProgram(file) && !isLauncher(file));
}

function isProgram(file: string): boolean {
  try {
    const stats = statSync(file);
    return stats.isFile() && (process.platform === "win32" || (stats.mode & 0o111) !== 0);
  } catch (error) {
    if ((error as Error).name === "NotCapable") throw error; // Deno names the flag that it lacks
    return false;
  }
}

/** Says whether a file is the hutch command of an SDK, or a package manager's shim for one. It would look on PATH again. */
function isLauncher(file: string): boolean {
  const head = Buffer.alloc(4096);
  try {
    const fd = openSync(file, "r");
    readSync(fd, head);
    closeSync(fd);
  } catch {
    return false; // a script must be readable
  }
  const text = head.toString();
  return text.startsWith("#!") && /package hutch-sandbox|hutch-sandbox\/dist\/launcher|^from hutch\b/m.test(text);
}
