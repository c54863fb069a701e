#!/usr/bin/env node
// The hutch command of the package hutch-sandbox. binary.ts knows this file by that sentence.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import process from "node:process";
import { isatty } from "node:tty";
import { findBinary } from "./binary.js";
import { ignore, messageOf } from "./errors.js";

/** The status with which hutch says that it could not do its work. */
const REFUSED = 125;

function fail(error: unknown): void {
  console.error(`hutch: ${messageOf(error)}`);
  process.exit(REFUSED);
}

try {
  const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
  child.on("error", fail);
  child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
  const forward = (signal: NodeJS.Signals) => process.on(signal, () => child.kill(signal));
  forward("SIGTERM");
  forward("SIGHUP");
  // A terminal sends Ctrl-C to the child as well, and it must not arrive twice.
  if ([0, 1, 2].some(isatty)) process.on("SIGINT", ignore);
  else forward("SIGINT");
} catch (error) {
  fail(error);
}
