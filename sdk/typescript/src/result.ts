import process from "node:process";
import { Aborted } from "./errors.js";
import type * as wire from "./protocol.js";
import { revive } from "./values.js";

/** How a run ended. Value is your word for what a script returns: nothing checks it, and a run that failed has null. */
export type Result<Value = unknown> = Omit<wire.Result, "value"> & { [Key in keyof Pick<wire.Result, "value">]: Value };

/**
 * Awaits a run, and gives it a Result even if it was canceled before it was sent.
 * @internal
 */
export async function resultOf<Value>(answer: Promise<wire.Result>): Promise<Result<Value>> {
  let result: wire.Result;
  try {
    result = await answer;
  } catch (error) {
    result = canceledResult(error);
  }
  result.value = revive(result.value);
  for (const call of result.pending ?? []) call.arguments = revive(call.arguments);
  return result as Result<Value>;
}

/**
 * Gives the Result of a run that the sidecar never heard of, and throws any other error.
 * @internal
 */
export function canceledResult(error: unknown): Result<null> {
  if (!(error instanceof Aborted)) throw error;
  return {
    ok: false,
    exitCode: 137,
    stdout: "",
    stderr: "",
    value: null,
    error: { code: "canceled", message: "the run was canceled before it began", stack: "" },
    outputTruncated: false,
    killVerified: true,
    usage: { wallMs: 0, cpuMs: 0, peakMemoryBytes: 0 },
    denials: [],
    calls: [],
    sandbox: {
      platform: process.platform === "win32" ? "windows" : process.platform,
      requested: {},
      enforced: { resources: false, filesystem: false, network: false, privilege: false },
      mechanisms: {},
      downgrades: [],
      notes: [],
    },
  };
}
