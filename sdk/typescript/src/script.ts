// Scripts: running, compiling, and the declarations of their tools.
import type { Client } from "./client.js";
import { invalid } from "./errors.js";
import { withJournal, type JournalStore } from "./journal.js";
import { checkObject, optionalPath, withRest, type Abortable, type Adapted, type HostPath } from "./options.js";
import type * as wire from "./protocol.js";
import { Remote } from "./remote.js";
import { canceledResult, resultOf, type Result } from "./result.js";
import { sandboxParams, type ProcessOptions, type SandboxOptions } from "./sandbox.js";
import type { Scope } from "./scope.js";
import { toolList, toolbox, type ToolRules, type Tools } from "./toolbox.js";

/** A script's code. */
export type ScriptSource = Adapted<wire.ScriptSource, { file: HostPath; packages: HostPath }>;

export interface ScriptOptions
  extends ScriptSource, SandboxOptions, ProcessOptions, ToolRules, Abortable, Pick<wire.ScriptParams, "context" | "decisions"> {
  /** Stands for all of the script's source. */
  compiled?: Compiled | undefined;
  /** Gives the script tools to call, and takes away all else. That is code mode, even with no tool. */
  tools?: Tools | undefined;
  /** Gives the script tools to call, and takes nothing away. */
  functions?: Tools | undefined;
  /** Records a run in code mode, so that it can wait for approval and outlive its process. */
  journal?: HostPath | JournalStore | undefined;
}

export interface CompileOptions
  extends
    ScriptSource,
    SandboxOptions,
    Abortable,
    Omit<wire.CompileParams, keyof wire.ScriptSource | keyof wire.SandboxOptions> {}

export interface Compilation {
  /** It is undefined if the result has an error. */
  compiled: Compiled | undefined;
  result: Result<null>;
}

export interface DeclarationOptions extends Omit<wire.DeclareParams, keyof wire.ToolList>, Abortable {}

/** A script that has been checked, and is kept for many runs until it is closed. */
export class Compiled implements AsyncDisposable {
  readonly #remote: Remote;

  /** @internal */
  constructor(remote: Remote) {
    this.#remote = remote;
  }

  /** @internal */
  static handleIn(client: Client, scope: Scope, compiled: Compiled): wire.Handle {
    if (!(compiled instanceof Compiled)) throw invalid("compiled must be the member of that name in what compile() gave");
    if (compiled.#remote.client !== client)
      throw invalid("the compiled script belongs to another open(); compile it with this one");
    return scope.use(compiled.#remote);
  }

  /** Frees it. This may be repeated. */
  close(): Promise<void> {
    return this.#remote.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/** @internal */
export async function runScript<Value>(client: Client, options: ScriptOptions): Promise<Result<Value>> {
  const { signal, compiled, tools, functions, journal, ...others } = checkObject("a script's options", options);
  const { ceiling, authorize, trace, onImage, budget, allowEval, ...rest } = others;
  const rules = { ceiling, authorize, trace, onImage, budget, allowEval };
  if (tools === undefined && functions === undefined) {
    const idle = Object.entries(rules).find(([, rule]) => rule !== undefined);
    if (idle) throw invalid(`${idle[0]} has no effect without tools or functions; add tools: {} for code mode`);
  }
  const inFile = journal === undefined || typeof journal === "string" || journal instanceof URL;

  const send = (held?: (scope: Scope) => wire.HeldJournal) => {
    const build = (scope: Scope): wire.ScriptParams => {
      const box = (given: Tools | undefined) =>
        given === undefined ? undefined : toolbox(client, scope, given, { ...rules, tenant: rest.tenant });
      const own = {
        compiled: compiled === undefined ? undefined : Compiled.handleIn(client, scope, compiled),
        codeMode: box(tools),
        functions: box(functions),
        journalFile: inFile ? optionalPath("journal", journal) : undefined,
        journal: held?.(scope),
      };
      return withRest(own, sourceParams(scope, rest));
    };
    return client.call("script", build, signal);
  };
  return resultOf(inFile ? send() : withJournal(journal, signal, send));
}

function sourceParams<Options extends ScriptSource & SandboxOptions>(scope: Scope, { file, packages, ...rest }: Options) {
  return {
    ...sandboxParams(scope, rest as SandboxOptions),
    file: optionalPath("file", file),
    packages: optionalPath("packages", packages),
  };
}

/** @internal */
export async function compile(client: Client, options: CompileOptions): Promise<Compilation> {
  const { signal, ...rest } = checkObject("a script's options", options);
  try {
    const [remote, { handle, result }] = await Remote.open(
      client,
      "script.compile",
      (scope) => sourceParams(scope, rest),
      signal,
    );
    if (!handle) await remote.close();
    return { compiled: handle ? new Compiled(remote) : undefined, result: result as Result<null> };
  } catch (error) {
    return { compiled: undefined, result: canceledResult(error) };
  }
}

/** @internal */
export async function declareTools(client: Client, tools: Tools, options: DeclarationOptions): Promise<string> {
  const { signal, ...rest } = checkObject("the options", options);
  const build = (scope: Scope) => withRest(toolList(client, scope, { tenant: "", ceiling: "destructive" }, tools), rest);
  return (await client.call("script.declarations", build, signal)).text;
}
