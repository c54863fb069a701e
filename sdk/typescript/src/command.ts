// Commands, in a sandbox of their own or in a session.
import type { Client } from "./client.js";
import { invalid } from "./errors.js";
import { checkObject, withRest, type Abortable } from "./options.js";
import type { RunParams } from "./protocol.js";
import type { Remote } from "./remote.js";
import { resultOf, type Result } from "./result.js";
import { sandboxParams, type ProcessOptions, type SandboxOptions } from "./sandbox.js";
import type { Scope } from "./scope.js";
import { MAX_PIECE, reader, wholeBytes, type Source } from "./source.js";

/** The options of a command in a session. */
export interface CommandOptions extends ProcessOptions, Abortable {
  /** The standard input, which is read no faster than the command takes it. If it fails, the call throws its error. */
  stdin?: Source | undefined;
}

/** The options of a command that has a sandbox of its own. */
export interface RunOptions extends CommandOptions, SandboxOptions {}

/** @internal */
export interface Command {
  args: readonly string[];
  options: RunOptions;
  session?: Remote;
}

/**
 * Runs a command. The last argument may change the request.
 * @internal
 */
export async function run(
  client: Client,
  { args, options, session }: Command,
  amend?: (params: RunParams, scope: Scope) => void,
): Promise<Result<null>> {
  const { signal, stdin, ...rest } = checkObject("the options", options);
  const build = (scope: Scope): RunParams => {
    const own = {
      ...inputParams(scope, stdin),
      args: checkArgs(args),
      session: session && scope.use(session),
      started: undefined,
    };
    const params = withRest(own, sandboxParams(scope, rest));
    amend?.(params, scope);
    return params;
  };
  return resultOf(client.call("run", build, signal));
}

function checkArgs(args: readonly string[]): readonly string[] {
  if (Array.isArray(args) && args.findIndex((arg) => typeof arg !== "string") < 0) return args as string[];
  throw invalid('a command is an array of strings, such as ["sh", "-c", "echo hi"]');
}

/** A short input travels with the request, which saves two round trips. */
function inputParams(scope: Scope, stdin: Source | undefined): Pick<RunParams, "input" | "stdin"> {
  const whole = wholeBytes(stdin);
  if (stdin === undefined || (whole && whole.length <= MAX_PIECE)) return { input: whole?.toString("base64"), stdin: undefined };
  return { input: undefined, stdin: reader(scope, "stdin", whole ?? stdin) };
}
