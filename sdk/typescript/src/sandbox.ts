// The options that commands, sessions and scripts share.
import { listener, question, type Adapted, type Question } from "./options.js";
import type * as wire from "./protocol.js";
import type { Scope } from "./scope.js";
import { optionalWriter, type Sink } from "./sink.js";

/** Variables or secrets, by name. One that is undefined is left out. */
export type Variables = Readonly<Record<string, string | undefined>>;

/** The choices of one sandbox. */
export type SandboxOptions = Adapted<
  wire.SandboxOptions,
  { secrets: Variables; ask: Question<wire.NetworkDecision>; observe: (decision: wire.NetworkDecision) => unknown }
>;

/** What a command and a script have in common. */
export type ProcessOptions = Adapted<wire.ProcessOptions, { env: Variables; secretEnv: Variables; stdout: Sink; stderr: Sink }>;

/**
 * Translates the options of a sandbox and of its process, and passes on any others.
 * @internal
 */
export function sandboxParams<Options extends SandboxOptions & ProcessOptions>(scope: Scope, options: Options) {
  const { ask, observe, stdout, stderr, secrets, env, secretEnv, ...rest } = options;
  return {
    ...rest,
    ...({ secrets, env, secretEnv } as Pick<wire.RunParams, "secrets" | "env" | "secretEnv">), // encoding drops what is undefined
    ask: question(scope, "ask", ask),
    observe: listener(scope, "observe", observe),
    stdout: optionalWriter(scope, "stdout", stdout),
    stderr: optionalWriter(scope, "stderr", stderr),
  };
}
