// The types that the guest's modules share. Nothing here is shipped.

/** What a runtime's entry point gives the guest. */
interface Platform {
  engine: "quickjs" | "v8" | "jsc";
  /** Writes to the bridge. */
  write(text: string): void;
  /** Exits once all that was written has left. */
  exit(status: number): void;
  /** Says whether the guest waits for the host. If not, and nothing else is due, it is idle. */
  expectHost(expecting: boolean): void;
  /** Calls back once microtasks have run and unhandled rejections have been reported. */
  afterTurn(callback: () => void): void;
  /** Adds to process.env. It comes before any script runs. */
  addEnv(env: Record<string, string>): void;
  /** Has a watcher told of each write to stdout or stderr, before it is made. */
  watchOutput(watcher: OutputWatcher): void;
  cwd(): string;
  chdir(dir: string): void;
  evaluate(code: string, file: string): any;
  /** Only the embedded runtime has these; the others ask the host to compile. */
  evaluateModule?: Natives["evaluateModule"];
  compile?(request: object): Bundle;
  /** Gives the embedded runtime's version of a module of Node's, by its name without "node:". */
  nodeModule?(name: string): unknown;
  /** Gives the embedded runtime RegExp.$1 and its kin. */
  keepMatches?(): void;
  /** Sets a line for the bridge, to be sent if the heap fills up. */
  onOutOfMemory?(line: string): void;
  /** The runtime's own loader, which the embedded runtime lacks. */
  loader?: {
    requireFrom(dir: string): (specifier: string) => any;
    importFile(file: string): Promise<object>;
  };
  /** The guest sets this to those of its run or its plugin. */
  terms?: Terms;
}

type OutputWatcher = (fd: number, data: string | Uint8Array) => void;

/** wire.Terms in Go, as far as JavaScript reads it. */
interface Terms {
  useNode: string;
  memory: string;
  read?: string;
  /** Not from Go: the guest serves a plugin. */
  plugin?: boolean;
}

/** What an entry point tells the guest. */
interface Guest {
  receive(line: string): void;
  /** Ends the run, for something thrown or for one of the guest's own reasons. */
  fail(kind: string, thrown: unknown): void;
  /** Nothing is left that could run. */
  idle(): void;
}

/** A method that the guest serves. It answers through the bridge, when it is ready to. */
type Method = (params: any, id: number | string) => void;

interface Bridge {
  receive(line: string): void;
  call(method: string, params: unknown): Promise<any>;
  /** Sends a request, given the JSON text of its method and params as members, and passes on the answer. */
  request(members: string, answered: (message: any) => void): void;
  /** Sends a message, given the JSON text of its members other than "jsonrpc". */
  send(members: string): void;
  /** Answers a request. The value is JSON text. */
  answer(id: number | string, member: "result" | "error", value: string): void;
  encode(value: unknown): string | undefined;
  /** Says whether the guest waits for requests. */
  listen(listening: boolean): void;
}

/** wire.Request in Go. */
interface RunRequest {
  source: string;
  file: string;
  context: unknown;
  env?: Record<string, string>;
  dir?: string;
  modules?: Record<string, string>;
  packages?: string;
  codeMode?: CodeMode;
  tools?: Tools;
  turns?: number;
  compiled?: Compiled;
  globalModules?: string[];
  atHome?: boolean;
  terms?: Terms;
}

/** wire.Compiled in Go. */
interface Compiled {
  check?: boolean;
  keep?: boolean;
  size?: number;
  fresh?: boolean;
}

/** wire.CodeMode in Go. */
interface CodeMode extends Tools {
  globals: string;
  eval: boolean;
}

/** wire.Tools in Go. */
interface Tools {
  namespaces: { name: string; global: boolean; tools: string[] }[];
  maxArguments: number;
  window: number;
  sleeps: number;
}

/** wire.Failure in Go, with its message. */
interface Failure {
  kind: string;
  message: string;
  name?: string;
  code?: string;
  status?: number;
  stack?: string;
  file?: string;
  line?: number;
  column?: number;
}

/** compile.Bundle in Go. */
interface Bundle {
  code: string;
  isBody: boolean;
  prelude?: string;
  preload?: string[];
  mappings: string;
  checkpoints: { line: number; offset: number; base: number[] }[];
  sources: { file: string; shift: number; library: boolean }[];
  inputs?: string;
  fingerprint?: string;
  problem?: Failure;
}

/** What a bundle's code knows as __hutch. */
interface Linkage {
  body?: () => Promise<unknown>;
  exports?: Record<string, unknown>;
  import(specifier: unknown, dir: string): Promise<unknown>;
  require(specifier: string): unknown;
  nodeModule(name: string): unknown;
  preloaded(file: string): unknown;
  missing(why: string): never;
  lacking(why: string): unknown;
  keepMatches(): void;
}

/** Code that the engine was given, by which positions are traced back. */
interface Unit {
  code: string;
  /** How many columns of the first line are the guest's own. */
  shift: number;
  bundle?: Bundle;
}

/** A script that is loaded: a bare body, or a module's exports. */
type Program = Pick<Linkage, "body" | "exports">;

/** The head of a request, for package fetch. */
interface RequestHead {
  method: string;
  origin: string;
  /** The path and the query. */
  target: string;
  headers: [string, string][];
  /** Whether the body is to be pulled, in pieces. */
  streamed: boolean;
  /** The body's length, or -1 if that isn't known. */
  length: number;
  useNode?: string;
}

/** The head of a response, from package fetch. */
interface ResponseHead {
  status: number;
  statusText: string;
  headers: [string, string][];
}

/** embedded.FetchEvent in Go. */
interface FetchEvent {
  id: number;
  kind: "pull" | "head" | "data" | "end" | "error";
  /** A ResponseHead, or an error's message and code. */
  json: string;
  data: ArrayBuffer;
}

/** The functions of embedded/natives.go and embedded/fetch.go. */
interface Natives {
  evaluate(code: string, file: string): any;
  /** Starts a module that imports nothing; gives undefined if it doesn't parse. */
  evaluateModule(code: string, file: string): { done: Promise<void>; exports: Record<string, unknown> } | undefined;
  module(name: string): (natives: Natives, module: object, require: (name: string) => any) => void;
  compile(request: string): string;
  /** Gives a set of Go's functions; see package builtin. */
  builtin<Name extends keyof Builtins>(name: Name): Builtins[Name];
  /** Gives a line from the bridge, or undefined after at most timeout milliseconds. */
  read(timeout: number): string | undefined;
  write(fd: number, text: string): void;
  onOutOfMemory(line: string): void;
  exit(status: number): void;
  /** Names the file whose code called the calling function, or gives "". */
  callerFile(): string;
  /** NAME=VALUE entries, with NUL between them. */
  environ(): string;
  /** The guest sets this to the variables of its run. */
  addedEnv?: Record<string, string>;
  platform(): string;
  /** The kernel's version. */
  release(): string;
  chdir(dir: string): void;
  cwd(): string;
  now(): number;
  randomize(buffer: ArrayBuffer): void;
  encode(text: string): ArrayBuffer;
  /** Gives undefined unless the buffer is UTF-8. */
  decode(buffer: ArrayBuffer): string | undefined;
  domainToASCII(domain: string): string;
  /** Takes the host's compiled script, and gives its record of inputs. */
  compiledTake(size: number): string;
  /** Ends the trade and gives the function that was taken, unless that was sealed with another secret. */
  compiledLoad(secret: string): Function | undefined;
  /** Gives the text that was kept beside it. */
  compiledBundle(): string;
  /** Is evaluate, and also sends the host all that it is given, and ends the trade. */
  compiledMake(script: { code: string; inputs: string; secret: string; bundle: string }, file: string): Function;
  /** Tells the host to hear no more of compiled scripts. */
  compiledEnd(): void;
  /** These four are the methods of embedded.Fetcher. The first gives the exchange's id. */
  fetchStart(head: string, body: ArrayBuffer): number;
  fetchSend(id: number, chunk: ArrayBuffer): void;
  fetchResume(id: number): void;
  fetchCancel(id: number): void;
  /** Takes the oldest event. While there is one, read doesn't wait. */
  fetchEvent(): FetchEvent | undefined;
  /** Not from Go: the entry point puts these here for the modules in web. */
  fail: Guest["fail"];
  useNode(): string | undefined;
}

/** The sets of package builtin, by name. A declaration file beside the modules that use a set adds it here. */
interface Builtins {
  compile: { fingerprint(inputs: string): string };
}

/** In scope in the modules of the embedded runtime. */
declare const natives: Natives;

// QuickJS has these, and Node 20 doesn't.
interface Uint8Array {
  toBase64(): string;
  toHex(): string;
}
interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array<ArrayBuffer>;
}
