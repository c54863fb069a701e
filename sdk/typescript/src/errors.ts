import type { Failure } from "./protocol.js";

/** What an error may have besides its code and its message. */
export interface ErrorDetails extends Omit<Failure, "code" | "stack"> {
  /** The stack of a plugin's exception, in the plugin's own files. */
  pluginStack?: string | undefined;
  /** The error that led to this one. */
  cause?: unknown;
}

/** All that this package throws of its own. A run that fails is a Result instead. */
export class HutchError extends Error implements ErrorDetails {
  override name = "HutchError";
  /** The kind of failure, such as invalid, closed, canceled, lost, binary_missing or version_mismatch. */
  readonly code: string;
  /** The stack of a plugin's exception, in the plugin's own files. */
  declare readonly pluginStack?: string;
  /** The HTTP status with which hutchd refused. */
  declare readonly status?: number;
  /** With field, line and column, the place of a fault in a template or a file, as far as it is known. */
  declare readonly file?: string;
  declare readonly field?: string;
  declare readonly line?: number;
  declare readonly column?: number;
  /** The files of a conflict, which both a draft and the host have changed. */
  declare readonly paths?: readonly string[];
  /** From a tool, this says that the call may have taken effect all the same. */
  declare readonly inDoubt?: boolean;

  constructor(code: string, message: string, { cause, ...details }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    // Bun gives each error the line and the column at which it was made.
    for (const name of ["line", "column"]) Reflect.deleteProperty(this, name);
    Object.assign(this, Object.fromEntries(Object.entries(details).filter(([, detail]) => detail !== undefined)));
  }
}

/** The failure of a plugin's load or call. A method of your API throws one to choose the code that the plugin sees. */
export class PluginError extends HutchError {
  override name = "PluginError";
}

/** A tool throws this to choose the code that the script sees. Of any other exception, it sees only the message. */
export class ToolError extends HutchError {
  override name = "ToolError";
}

/**
 * A cancel that the sidecar has no part in, since the request was never sent or has been undone.
 * @internal
 */
export class Aborted extends HutchError {
  constructor(signal: AbortSignal) {
    super("canceled", "the call was canceled", { cause: signal.reason });
  }
}

/** @internal */
export function invalid(message: string, cause?: unknown): HutchError {
  return new HutchError("invalid", message, { cause });
}

/**
 * Gives the text of whatever was thrown.
 * @internal
 */
export function messageOf(thrown: unknown): string {
  try {
    const message = (thrown as { message?: unknown } | null | undefined)?.message;
    return typeof message === "string" && message !== "" ? message : String(thrown);
  } catch {
    return "an exception that has no text";
  }
}

/** @internal */
export function ignore(): void {}
