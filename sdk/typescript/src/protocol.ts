// Code generated from internal/sidecar/protocol by go generate. DO NOT EDIT.
/* eslint-disable */

export const VERSION = 1;
export const MAX_MESSAGE = 503316480;
export const MAX_DEPTH = 500;

/** Any value that JSON can carry. */
export type Json = unknown;

/** The number of a function of the client's. */
export type Func<Argument, Result> = number & { readonly signature?: (argument: Argument) => Result };

/** The number of a function of the client's that gives no answer. */
export type Listener<Event> = number & { readonly listens?: (event: Event) => void };

/** Tenant says whom something is for. */
export interface Tenant {
  /** Tenant is passed to the functions that give policies and secrets. */
  tenant?: string | undefined;
}

/** SecretQuestion asks for a secret's value. */
export interface SecretQuestion extends Tenant {
  name: string;
}

/** ApplyParams are a configuration and its values. */
export interface ApplyParams {
  /** Schema is a JSON Schema with the marks x-templatable, x-secret and x-secret-env. */
  schema: Json;
  config: Json;
  context?: Json | undefined;
  /** Strict makes a missing path an error, unless it goes straight into the default filter. */
  strict?: boolean | undefined;
  /** Secrets gives the value of ${{ secrets.NAME }}. Null means that there is none. */
  secrets?: Func<SecretQuestion, string | null> | undefined;
}

/**
 * Name is that of a draft or an image. It cannot be empty, so that an unset variable never leads to writing in
 * place.
 */
export type Name = string;

/** ByName names a draft or an image. */
export interface ByName {
  name: Name;
}

/** Selection is a draft, or a part of one. */
export interface Selection extends ByName {
  /**
   * Paths chooses the changes at and beneath these, in place of all. It cannot be empty, and each must have a
   * change.
   */
  paths?: ReadonlyArray<string> | undefined;
}

/** ApplyDraftParams say what to apply. */
export interface ApplyDraftParams extends Selection {
  /** Force lets the draft win its conflicts, so that the host's changes to those files are lost. */
  force?: boolean | undefined;
}

/** ChangeKind says what a draft does to a path. */
export type ChangeKind = "added" | "deleted" | "modified";

/** Change is a difference between a draft and the host's files. */
export interface Change {
  /** Path is absolute. An added or deleted directory is listed only if nothing beneath it is. */
  path: string;
  kind: ChangeKind;
}

/** Notice says something about a path. */
export interface Notice {
  /** absolute; a guest chose it, so it may hold any character */
  path: string;
  reason: string;
}

/** Applied is what [Apply] did. No list is nil. */
export interface Applied {
  changes: Array<Change>;
  /**
   * Withheld has the changes that stay in the draft because they may not be applied, such as those to hidden
   * files.
   */
  withheld: Array<Notice>;
  /** Cautions has the applied files that tools run by themselves, and the links that lead out of the grants. */
  cautions: Array<Notice>;
  /** Removed says that nothing was left in the draft, so that it is gone. */
  removed: boolean;
}

/** Handle names something that lasts beyond a request, until it is closed. */
export type Handle = number;

/** Image is a picture that a tool shows to whoever ran the script. It does not pass through the guest. */
export interface Image {
  mimeType: string;
  data: string;
}

/** AttachParams name a run and a picture. */
export interface AttachParams {
  run: Handle;
  image: Image;
}

/** Empty is the argument or the result that says nothing. */
export interface Empty {
}

/** Held names a handle. */
export interface Held {
  handle: Handle;
}

/** APICall is one call of a method. All but its arguments is the host's own record. */
export interface APICall {
  arguments: Array<Json>;
  /** Plugin is the id in the manifest. */
  plugin: string;
  tenant: string;
  hook: string;
}

/** PluginCallParams describe one call of a hook. */
export interface PluginCallParams extends Held {
  hook: string;
  input?: Json | undefined;
  /** Context is the hook's api.context. */
  context?: Json | undefined;
  /** API has this call's own functions, for methods that were declared at the load. */
  api?: Record<string, Func<APICall, Json>> | undefined;
  /** Resource is the folder that this call may read, if the plugin was loaded with resources. */
  resource?: string | undefined;
}

/** Duration is a time with its unit, as in a policy file: "250ms", "2s", "1h30m" or "unlimited". */
export type Duration = string;

/**
 * JobServer says where hutchd is. Without a url it is HUTCH_URL with HUTCH_TOKEN, or else the one on this
 * machine.
 */
export interface JobServer {
  url?: string | undefined;
  token?: string | undefined;
  /** Patience is how long a server that has answered before is waited for. The default is 15m. */
  patience?: Duration | undefined;
}

/** AtServer is what every request to hutchd has. */
export interface AtServer {
  server?: JobServer | undefined;
}

/** Named is a job or a machine of hutchd's. */
export interface Named extends AtServer {
  id: string;
}

/** Sizes count the bytes of output that were kept. */
export interface Sizes {
  stdoutBytes?: number | undefined;
  stderrBytes?: number | undefined;
}

/** Dropped tells of output that was not kept. */
export interface Dropped {
  bytes: number;
  limit: number;
  reason: string;
}

/**
 * Advice is a message in parts, for a client whose users know a setting by another name than its key. The
 * message is Matter, "; " and Cure.
 */
export interface Advice {
  matter: string;
  /** Cure has {} in place of the setting and its value. */
  cure: string;
  /** Setting is the key, as the message gives it, and Value what it should be set to, if that is known. */
  setting: string;
  value?: string | undefined;
}

/** Problem has one of the codes of a hutch.Error. */
export interface Problem {
  code: string;
  message: string;
  /** Advice is set if Message ends in a cure that names a key of the policy. */
  advice?: Advice | undefined;
}

/** Touch is a file, and how it was seen: "inotify" or "scan". */
export interface Touch {
  path: string;
  layers: Array<string>;
}

/** Provenance lists the files that were touched while a command ran, each sorted by absolute path. */
export interface Provenance {
  disabled?: boolean | undefined;
  reads?: Array<Touch> | undefined;
  writes?: Array<Touch> | undefined;
  deletes?: Array<Touch> | undefined;
  /** Roots are the directories that were observed. */
  roots?: Array<string> | undefined;
  /** Incomplete gives each reason why the lists may be wrong for those directories. */
  incomplete?: Array<string> | undefined;
}

/** MachineFailure is why an exec has no result of its own. */
export interface MachineFailure {
  reason: string;
  detail?: string | undefined;
}

/** JobResult is how an exec ended. */
export interface JobResult extends Sizes {
  execId: string;
  /**
   * ExitCode is the command's, 128+N after signal N, 124 after a time-out, 137 after a cancel and 127 if it could
   * not be started. Like DurationMs, it is nil with a SyntheticFailure.
   */
  exitCode: number | null;
  /** Stdout and Stderr are the output as UTF-8. InlineTruncated says that they do not hold all of it. */
  stdout: string;
  stderr: string;
  inlineTruncated?: boolean | undefined;
  durationMs: number | null;
  timedOut: boolean;
  canceled?: boolean | undefined;
  oomKilled?: boolean | undefined;
  /** Dropped is set if the command printed more than could be kept. */
  dropped?: Dropped | undefined;
  /** Error says why the sandbox refused or ended the command. */
  error?: Problem | undefined;
  /** Denials tell, in words, what the sandbox refused to the command. */
  denials?: Array<string> | undefined;
  provenance?: Provenance | undefined;
  /** SyntheticFailure is the client's verdict on a machine that has died. No agent sends one. */
  syntheticFailure?: MachineFailure | undefined;
}

/** Fallback is the answer to a layer that the host cannot enforce. */
export type Fallback = "degrade" | "fail";

/** Size is a number of bytes, or a text such as "512MiB" or "unlimited". */
export type Size = number | string;

/** Limits are the budgets of a sandbox. A zero field takes its default. */
export interface Limits {
  /** wall time of one command */
  time?: Duration | undefined;
  /** processor time of the whole sandbox */
  cpu?: Duration | undefined;
  /** of the whole sandbox, scratch files included */
  memory?: Size | undefined;
  /** processes and threads alive at once */
  processes?: number | "unlimited" | undefined;
  /** descriptors of one process */
  openFiles?: number | "unlimited" | undefined;
  /** largest file that may be written */
  fileSize?: Size | undefined;
  /** home, /tmp and /dev/shm together */
  scratch?: Size | undefined;
  /** stdout and stderr of one command together */
  output?: Size | undefined;
}

/**
 * Files grants host paths, which keep their names inside the sandbox. The deepest grant decides, so a Read path
 * beneath a Write path is read-only; a path in both lists is writable. Hide always wins.
 */
export interface Files {
  read?: ReadonlyArray<string> | undefined;
  write?: ReadonlyArray<string> | undefined;
  /**
   * Hide holds paths, which must exist, and patterns as in .gitignore, which may match nothing. "*.pem" and
   * "**\/.env*" match at any depth in every grant; "config/*.key" starts where a path would. A name that exists as
   * typed is a path.
   */
  hide?: ReadonlyArray<string> | undefined;
  /**
   * Home is a directory that keeps the guest's private home between runs, for package caches and an agent's login.
   * The first run makes it. It cannot be the caller's own home.
   */
  home?: string | undefined;
}

/** Network lists where connections may go. With no Allow rule there is no network. Deny rules win. */
export interface Network {
  allow?: ReadonlyArray<string> | undefined;
  deny?: ReadonlyArray<string> | undefined;
}

/** Env adds to the guest's small default environment. */
export interface Env {
  /** names whose values are copied from the host */
  pass?: ReadonlyArray<string> | undefined;
  set?: Record<string, string> | undefined;
}

/**
 * Secret names a value that is put into requests to Hosts, and that the guest never sees. The value itself is no
 * part of a policy.
 */
export interface Secret {
  name: string;
  /** Hosts are all that may get the value. Each gets it in request headers. */
  hosts: ReadonlyArray<string>;
  /**
   * Query, Form and JSON name those of Hosts that also get it in a URL's query, in a URL-encoded body, and in a
   * JSON body. Allow these only for a host that does not store what it is sent: a guest that can post the value as
   * a comment or a file's name has given it away.
   */
  query?: ReadonlyArray<string> | undefined;
  form?: ReadonlyArray<string> | undefined;
  json?: ReadonlyArray<string> | undefined;
}

/** User is whom a root caller drops to. A zero field means 65534: a workload never runs as root. */
export interface User {
  uid?: number | undefined;
  gid?: number | undefined;
}

/** Policy is everything that a run is allowed. The zero value is safe: it equals [Default]. */
export interface Policy {
  /** OnUnavailable says what happens when the host cannot enforce a layer. Empty means [Fail]. */
  onUnavailable?: Fallback | undefined;
  limits?: Limits | undefined;
  files?: Files | undefined;
  network?: Network | undefined;
  env?: Env | undefined;
  secrets?: ReadonlyArray<Secret> | undefined;
  user?: User | undefined;
}

/** Layers says which layers are enforced in full. */
export interface Layers {
  resources: boolean;
  filesystem: boolean;
  network: boolean;
  privilege: boolean;
}

/** Downgrade is a part of the policy that the host cannot enforce. */
export interface Downgrade {
  layer: string;
  reason: string;
}

/** Note is something about a run that its caller may want to know. */
export interface Note {
  layer: string;
  note: string;
}

/** Report states what was in force. If the run was refused, nothing was. */
export interface Report {
  platform: string;
  /** Requested is the run's effective policy, without the values of its environment variables. */
  requested: Policy;
  enforced: Layers;
  /** Mechanisms names, for each layer, the means in use. */
  mechanisms: Record<string, string>;
  downgrades: Array<Downgrade>;
  notes: Array<Note>;
  /** Draft names the draft that takes the run's writes, if there is one. */
  draft?: string | undefined;
}

/** Job is an exec's state. Only a Result means that it has finished. */
export interface Job extends Sizes {
  id: string;
  machine: string;
  /** Cut to 32 arguments of 256 characters. */
  command: Array<string>;
  state: "queued" | "running" | "completed" | "failed";
  /** Reason says why its machine is pending, or its output must wait. */
  reason?: string | undefined;
  exitCode?: number | null | undefined;
  clamped?: Array<string> | undefined;
  createdAt: string;
  startedAt?: string | undefined;
  finishedAt?: string | undefined;
  /** Lists leave these out. What was refused to the command so far. */
  denials?: Array<string> | undefined;
  /** It holds the first 64 KiB of each stream. */
  result?: JobResult | undefined;
  sandbox?: Report | undefined;
}

/** CommitParams name a draft, and the image that is made of it. */
export interface CommitParams extends ByName {
  draft: Name;
}

/**
 * StoredImage is one name in the store. Its Name is empty if it has lost its last, but a draft or a sandbox
 * still uses it.
 */
export interface StoredImage {
  /** in full, as in docker.io/library/python:3.13-slim */
  name: string;
  /** the digest of its configuration */
  id: string;
  /** when it was built, if it says */
  created?: string | undefined;
  /** the bytes of its layers, unpacked. It may share them with other images */
  size: number;
}

/** ScriptSource is a script's code. */
export interface ScriptSource {
  /** Source is the script's text, of at most 8 MiB. */
  source?: string | undefined;
  /** File is a file of the host's to read the text from, in place of source. It grants nothing. */
  file?: string | undefined;
  /** Name is the script's file name in errors, and the place from which it imports its neighbours. */
  name?: string | undefined;
  /** Language, if absent, is told by the name's extension or a #! line, and is else JavaScript or TypeScript. */
  language?: "javascript" | "typescript" | "python" | "shell" | undefined;
  /** Runtime runs JavaScript and TypeScript. The default is embedded, which needs nothing installed. */
  runtime?: "embedded" | "node" | "bun" | "deno" | undefined;
  /** Modules holds the sources of helper modules, by the name that imports them. */
  modules?: Record<string, string> | undefined;
  /** Globals names those of the modules whose exports the script has without importing them. */
  globals?: ReadonlyArray<string> | undefined;
  /**
   * Packages is a directory whose node_modules the script may import from; for Python, that of the packages
   * themselves. It is readable whatever the policy grants, so it must never be the author's choice.
   */
  packages?: string | undefined;
}

/** NetworkDecision is the verdict on one connection or name, or a question about one. */
export interface NetworkDecision {
  /** Host is a name or an address. */
  host: string;
  /** Port is 0 for a DNS query. */
  port: number;
  allowed: boolean;
  /** Reason says why the rules do not allow it. */
  reason: string;
}

/** SandboxOptions are the choices of one sandbox. */
export interface SandboxOptions extends Tenant {
  /**
   * Narrow asks for less than the ceiling allows. What it leaves out is the ceiling's, and an empty list asks for
   * nothing. Whatever it asks beyond the ceiling is clamped, with a note in the report.
   */
  narrow?: Policy | undefined;
  /** Secrets holds the values of the policy's secrets, by name. The guest gets placeholders. */
  secrets?: Record<string, string> | undefined;
  /**
   * Ask is called for a connection that the ceiling allows and narrow does not. The connection waits. Only true
   * allows it, for that host and port until the sandbox ends.
   */
  ask?: Func<NetworkDecision, boolean> | undefined;
  /** Observe is told of each decision on the network. */
  observe?: Listener<NetworkDecision> | undefined;
  /**
   * Draft names a draft that takes every write beneath the writable grants, in place of the host's files. The same
   * name continues it. Names are shared by all of this user's programs and tenants.
   */
  draft?: Name | undefined;
  /** DraftSize caps what the draft takes on disk. The default is 8GiB. */
  draftSize?: Size | undefined;
  /**
   * Image names an image whose files and variables the guest has, in place of the host's system. It is pulled if
   * it is missing, so the name must not be a stranger's choice.
   */
  image?: Name | undefined;
  /** AsRoot makes the guest seem to be root in its image. It gains no power on the host. */
  asRoot?: boolean | undefined;
}

/** CompileParams are a script, and the sandbox in which its imports are read. */
export interface CompileParams extends ScriptSource, SandboxOptions {
  /** CodeMode says that it is to run in code mode, where it may import less. It runs only as it was compiled. */
  codeMode?: boolean | undefined;
  /** Dir is the working directory, by its name inside the sandbox. */
  dir?: string | undefined;
}

/** ConsoleLine is a line that a script printed. */
export interface ConsoleLine {
  /** Stream is stdout or stderr. */
  stream: string;
  /**
   * Text ends with its newline, unless the stream ended first. After 100,000 lines it is all the rest of its
   * stream.
   */
  text: string;
}

/** RunErrorCode says why a run did not end by itself. */
export type RunErrorCode = "call_limit" | "canceled" | "cpu_limit" | "diverged" | "draft_limit" | "in_doubt" | "journal_failed" | "memory_limit" | "no_result" | "output_limit" | "overloaded" | "process_limit" | "sandbox_unavailable" | "script_error" | "spawn_failed" | "suspended" | "time_limit";

/** Thrown has the details of a script's own error. They are the script's words, and any may be missing. */
export interface Thrown {
  /** Name is the error's class, such as TypeError. */
  name?: string | undefined;
  /** Code and Status are its properties of those names, such as ENOTFOUND and 404. */
  code?: string | undefined;
  status?: number | undefined;
  /** File, Line and Column are the innermost place in the author's own code. Both numbers start at 1. */
  file?: string | undefined;
  line?: number | undefined;
  column?: number | undefined;
}

/** RunError is why a run was refused or ended early. Its message names the cause and the cure. */
export interface RunError {
  code: RunErrorCode;
  message: string;
  stack: string;
  /** Thrown is set if a script threw, or does not parse. */
  thrown?: Thrown | undefined;
}

/** Usage is what a run used. In a Session, memory is the peak of the whole sandbox. */
export interface Usage {
  wallMs: number;
  cpuMs: number;
  peakMemoryBytes: number;
}

/**
 * Denial is something that the sandbox refused. Those of the filesystem layer are inferred from what a failed
 * command printed, so they are hints and no audit trail.
 */
export interface Denial {
  layer: string;
  target: string;
  reason: string;
  /** Hint is the flag that would allow it, if there is one. */
  hint: string;
}

/** Call is one call that a script made to its host. A command makes none. */
export interface Call {
  seq: number;
  name: string;
  ok: boolean;
  ms: number;
  /** Code and Error are the code and the message of a call that failed or was refused. */
  code?: string | undefined;
  error?: string | undefined;
  /** Replayed says that the call was made before the run was resumed. */
  replayed?: boolean | undefined;
}

/** PendingCall is a call without which a script cannot go on. */
export interface PendingCall {
  seq: number;
  name: string;
  arguments: Json;
  effect: string;
  /** InDoubt says that the call began, and may have taken effect. Otherwise it waits for approval. */
  inDoubt?: boolean | undefined;
}

/** Result is how a run ended. Its JSON form is what `hutch run --json` prints. */
export interface Result {
  /** OK says that the command exited with status 0 and nothing went wrong. */
  ok: boolean;
  /**
   * ExitCode is the command's own, or 128+N after signal N. With an Error it is 124 for the limits on time and
   * CPU, 137 for the other limits and a cancel, 125 if hutch refused or failed, 126 if the command cannot be
   * executed, 127 if it was not found, and 75 if a script waits for a decision.
   */
  exitCode: number;
  /** Stdout and Stderr hold the output that had no writer to go to. */
  stdout: string;
  stderr: string;
  /** Console has the lines of a script's Stdout and Stderr, in the order in which it printed them. */
  console?: Array<ConsoleLine> | undefined;
  /** Value is what a script returned. It is null for a command. */
  value: Json;
  /** Error is nil if the command ran to its own end, even with a status other than 0. */
  error?: RunError | undefined;
  outputTruncated: boolean;
  /** KillVerified says that every process of the command was seen to be gone. */
  killVerified: boolean;
  usage: Usage;
  denials: Array<Denial>;
  calls: Array<Call>;
  /** Pending has the calls that need a decision, if a script that has a journal gave no value. */
  pending?: Array<PendingCall> | undefined;
  /** Changes has all that the run's draft holds, earlier runs' work included. It is absent without a draft. */
  changes?: Array<Change> | undefined;
  sandbox: Report;
}

/** CompileOutcome has a handle unless its result has an error. */
export interface CompileOutcome {
  handle?: Handle | undefined;
  result: Result;
}

/** MCPServer says how to reach one server. It has either a command or a url. */
export interface MCPServer {
  /** Name is the namespace of its tools. */
  name: string;
  command?: string | undefined;
  args?: ReadonlyArray<string> | undefined;
  env?: Record<string, string> | undefined;
  dir?: string | undefined;
  /**
   * Policy runs the command in a sandbox. It is laid over the base roomy, since its limits hold for the server's
   * whole life.
   */
  policy?: Policy | undefined;
  url?: string | undefined;
  headers?: Record<string, string> | undefined;
  /** SSE says that the url speaks the older HTTP+SSE transport. */
  sse?: boolean | undefined;
  /** Include names the only tools that are offered. In a name, * stands for any text. */
  include?: ReadonlyArray<string> | undefined;
  /** Exclude names tools that are left out. */
  exclude?: ReadonlyArray<string> | undefined;
  /** Timeout is how long a call may go unanswered. The default is 30s. */
  timeout?: Duration | undefined;
  /** StartTimeout is how long it may take to start and list its tools. The default is 60s. */
  startTimeout?: Duration | undefined;
}

/** MCPParams name the servers. */
export interface MCPParams {
  /**
   * File lists servers as Claude, Cursor, VS Code and other clients save them. It names programs to run on the
   * host, so it must be one that you trust.
   */
  file?: string | undefined;
  /** Servers are added to the file's. */
  servers?: ReadonlyArray<MCPServer> | undefined;
  /** Partial goes on without the servers that cannot be had, and tells of them in warnings. */
  partial?: boolean | undefined;
}

/** MCPConnected is a toolset of MCP servers. */
export interface MCPConnected extends Held {
  /** Warnings say what an operator should know of the servers. */
  warnings: Array<string>;
}

/** JobNetwork is [policy.Network] with both lists optional. */
export interface JobNetwork {
  allow?: ReadonlyArray<string> | undefined;
  deny?: ReadonlyArray<string> | undefined;
}

/**
 * JobPolicy asks for less than the server's ceiling allows, as in [policy.Policy.Narrow]. What it leaves out is
 * the ceiling's, and an empty list asks for nothing.
 */
export interface JobPolicy {
  onUnavailable?: "fail" | "degrade" | undefined;
  limits?: Limits | undefined;
  network?: JobNetwork | undefined;
  /** Names of the server's secrets. Their values never pass through the API. */
  secrets?: ReadonlyArray<Secret> | undefined;
}

/** MachineOptions describe a machine to make. */
export interface MachineOptions {
  policy?: JobPolicy | undefined;
  cpus?: number | undefined;
  gpus?: number | undefined;
  /** One of the server's images. */
  image?: string | undefined;
  /** Makes commands seem to be root in the image of a local machine, if the server allows it. */
  asRoot?: boolean | undefined;
  /**
   * A path beneath the tenant's workspace root, or a dot. It is read-only, at $HUTCH_WORKSPACE for commands and at
   * /workspace in this API.
   */
  workspace?: string | undefined;
  /** A path beneath the workspace, or a dot. It is writable, and commands start there. */
  step?: string | undefined;
}

/** MachineRequest asks for a machine that lasts until it is deleted. */
export interface MachineRequest extends MachineOptions {
  /**
   * Makes the request safe to repeat. Up to 200 letters, digits and . _ - : @ =, starting with a letter or a
   * digit.
   */
  id?: string | undefined;
  /** If set, the machine is removed this long after the request. */
  ttlSeconds?: number | undefined;
}

/** MachineParams describe a machine. */
export interface MachineParams extends AtServer {
  request: MachineRequest;
}

/**
 * Paths are the names that a command must use. They are /workspace, /mnt/libs and /mnt/refs, except in a local
 * machine on a host without namespaces. What the machine lacks is empty.
 */
export interface Paths {
  /** The value of $HUTCH_WORKSPACE. */
  workspace?: string | undefined;
  /** The value of $HUTCH_STEP. */
  step?: string | undefined;
  /** The value of $HUTCH_LIBS. */
  libs?: string | undefined;
  /** The value of $HUTCH_REFS. */
  refs?: string | undefined;
}

/** Machine is a machine's state. */
export interface Machine {
  id: string;
  state: "queued" | "pending" | "running" | "paused" | "failed" | "dead" | "removed";
  /** Reason says why it is pending, or is no more. */
  reason?: string | undefined;
  /** Code goes with the Reason of a machine that is no more: one of package machine's, or of a wire.Failure. */
  code?: string | undefined;
  /** Where commands start, as cwd and the file routes name it. */
  dir?: string | undefined;
  /** What was asked for beyond the ceiling, and what holds instead. */
  clamped?: Array<string> | undefined;
  /** What is enforced. */
  sandbox?: Report | undefined;
  /** The latest of what was refused to its commands, while it runs. Lists leave it out. */
  denials?: Array<string> | undefined;
  /** Where commands find the machine's files. */
  paths?: Paths | undefined;
  createdAt: string;
  expiresAt?: string | undefined;
  finishedAt?: string | undefined;
}

/** Effect is how much a call may change. */
export type Effect = "destructive" | "read" | "write";

/** Classification is the effect of one call, and a kind under which it is also counted. */
export interface Classification {
  effect: Effect;
  kind?: string | undefined;
}

/** ToolCall is one call of a tool. */
export interface ToolCall {
  /** Run names the run to the methods that a tool may use. */
  run: Handle;
  arguments: Json;
}

/** Tool is a function of the client's that a script may call, as await namespace.name(args). */
export interface Tool {
  namespace: string;
  name: string;
  description?: string | undefined;
  /** Input is a JSON Schema, against which arguments are validated before the tool is called. */
  input?: Json | undefined;
  /** Output is a JSON Schema, for the declarations. */
  output?: Json | undefined;
  /**
   * ChecksInput says that the tool checks its arguments itself, so parts of input that hutch cannot enforce are no
   * error.
   */
  checksInput?: boolean | undefined;
  /** Effect is the most that a call does. Without it the tool counts as destructive. */
  effect?: Effect | undefined;
  /** Classify tells calls apart by their validated arguments. If it fails, the call counts as destructive. */
  classify?: Func<Json, Classification> | undefined;
  /** MaxCalls caps the calls of one run, by kind. The key "" is for all of them. */
  maxCalls?: Record<string, number> | undefined;
  /** Call does the work. Its failure is thrown in the script, with its code. A declaration needs none. */
  call?: Func<ToolCall, Json> | undefined;
}

/** ToolList is the client's own tools, and those that the sidecar holds. */
export interface ToolList {
  tools?: ReadonlyArray<Tool> | undefined;
  /** Toolsets are connections to MCP servers, and browsers. */
  toolsets?: ReadonlyArray<Handle> | undefined;
}

/** DeclareParams say what to declare. */
export interface DeclareParams extends ToolList {
  /**
   * Globals puts first the globals and the modules of the embedded runtime, as a script outside code mode has
   * them.
   */
  globals?: boolean | undefined;
}

/** Text is a text. */
export interface Text {
  text: string;
}

/** APIParam is one argument of a method. */
export interface APIParam {
  name: string;
  /** Schema is a JSON Schema. */
  schema?: Json | undefined;
  /** Optional lets it be left out, or be null, which is what undefined becomes. */
  optional?: boolean | undefined;
}

/** APIMethod is a function that a plugin calls as await api.name(...args). */
export interface APIMethod {
  name: string;
  /** Capability is what the manifest must declare, and the application grant. */
  capability?: string | undefined;
  /** Description is for the declarations. */
  description?: string | undefined;
  /** Params, if given, are all the arguments that it takes. They are checked before it is called. */
  params?: ReadonlyArray<APIParam> | undefined;
  /**
   * ChecksInput says that the method checks its arguments itself, so parts of their schemas that hutch cannot
   * enforce are no error.
   */
  checksInput?: boolean | undefined;
  /** Result is a JSON Schema, for the declarations. */
  result?: Json | undefined;
  /** Call does the work. Without it, each call of a hook must bring its own. */
  call?: Func<APICall, Json> | undefined;
}

/** PluginAPI is what a plugin may call. */
export interface PluginAPI {
  api?: ReadonlyArray<APIMethod> | undefined;
  /** Resources adds the methods that read, hash and unpack the files of the folder that each call names. */
  resources?: boolean | undefined;
}

/** Piece is a part of a stream. */
export interface Piece {
  data: string;
}

/** DialParams describe a connection. */
export interface DialParams extends Held {
  port: number;
  /** Connected is told once the guest has taken the connection. */
  connected: Listener<Empty>;
  /** Send gives what goes to the guest. Its end is passed on. */
  send: Func<Empty, Piece>;
  /** Receive gets what the guest sends, and an empty piece at its end. */
  receive: Func<Piece, Empty>;
}

/** DiffParams say what a diff shows, and where it goes. */
export interface DiffParams extends Selection {
  /**
   * Dir is a directory of the host's. Names beneath it are shown relative to it. The default is the working
   * directory.
   */
  dir?: string | undefined;
  /** Stat gives a line for each file, in place of its content. */
  stat?: boolean | undefined;
  /** Color adds a terminal's escape sequences. */
  color?: boolean | undefined;
  /**
   * Raw gives the files' exact bytes, for git apply and patch. Without it the diff is UTF-8, in which characters
   * that cannot be seen are spelled out.
   */
  raw?: boolean | undefined;
  output: Func<Piece, Empty>;
}

/** ChangeList has a draft's changes. */
export interface ChangeList {
  changes: Array<Change>;
}

/** FetchParams name a machine's file, and where its content goes. */
export interface FetchParams extends Named {
  /** Path starts in the machine's directory, if it is relative. */
  path: string;
  content: Func<Piece, Empty>;
}

/** DraftInfo sums a draft up. */
export interface DraftInfo {
  name: string;
  created?: string | undefined;
  /** when its last run began */
  used?: string | undefined;
  /** a run is using it now */
  running: boolean;
  /** Grants are the host's directories and files whose changes it holds. */
  grants: Array<string>;
  /** Image is the one that its runs were in, or "". What they changed there is not counted below. */
  image?: string | undefined;
  added: number;
  modified: number;
  deleted: number;
  /** the changes at paths that the host has changed too */
  conflicts: number;
  /** on disk, in bytes */
  size: number;
  /** Problem says why the draft could not be read, in which case other fields may be zero. */
  problem?: string | undefined;
}

/** DraftList has drafts. */
export interface DraftList {
  drafts: Array<DraftInfo>;
}

/** ImageList has images. */
export interface ImageList {
  images: Array<StoredImage>;
}

/** ListParams choose a page of a list. */
export interface ListParams extends AtServer {
  /** State leaves out those in any other. */
  state?: string | undefined;
  /** Cursor is the next of the page before. */
  cursor?: string | undefined;
}

/** JobPage is a part of the list of jobs. */
export interface JobPage {
  items: Array<Job>;
  /** The cursor of the next page, if there is one. */
  next?: string | undefined;
}

/** MachinePage is a part of the list of machines. */
export interface MachinePage {
  items: Array<Machine>;
  /** The cursor of the next page, if there is one. */
  next?: string | undefined;
}

/** LoadParams name a file of images. */
export interface LoadParams {
  /** File is from docker save, or is an OCI layout. It may be compressed, and a layout may be a directory. */
  file: string;
  /** Name takes the place of the names in the file, which must then hold one image. */
  name?: Name | undefined;
}

/** PluginLimits are what a plugin is held to, in place of the policy's limits. */
export interface PluginLimits {
  /** Load is how long it may take to start. The default is 30s. */
  load?: Duration | undefined;
  /** Watchdog is how long a call may go without an API call or a log. The default is 60s. */
  watchdog?: Duration | undefined;
  /** Call is how long a call may take in all. The default is 30m. */
  call?: Duration | undefined;
  /** Logs is how many lines one call may log. The default is 1,000. */
  logs?: number | undefined;
  /** APICalls is how many API calls one call may make. The default is 100,000. */
  apiCalls?: number | undefined;
  /** Result is the largest value of a hook, as JSON. The default is 256MiB. */
  result?: Size | undefined;
  /** Memory is for the whole process. The default is 512MiB. */
  memory?: Size | undefined;
  /** Idle is how long a process with no call is kept. The default is for ever. */
  idle?: Duration | undefined;
  /** Crashes within crashWindow degrade the plugin for that long. The default is 3. */
  crashes?: number | undefined;
  /** CrashWindow is 60s by default. */
  crashWindow?: Duration | undefined;
}

/** Download is what a plugin asks consent for. All of it but the tenant is the plugin's own text. */
export interface Download {
  plugin: string;
  url: string;
  dest: string;
  sha256: string;
  reason: string;
  tenant: string;
}

/** Vault keeps the files that the host has fetched for plugins with the download capability. */
export interface Vault {
  /** Dir holds a folder for each plugin. */
  dir: string;
  /** Consent is asked before each fetch, and may wait for a person. Only true allows it. */
  consent?: Func<Download, boolean> | undefined;
  /** ConsentTime is how long that may take before it counts as a no. The default is 120s. */
  consentTime?: Duration | undefined;
  /** Allow has network rules, as in a policy. Without it any public address is allowed. */
  allow?: ReadonlyArray<string> | undefined;
  deny?: ReadonlyArray<string> | undefined;
  /** FileSize is the most in one asset. The default is 200MiB. */
  fileSize?: Size | undefined;
  /** TotalSize is the most in one plugin's vault. The default is 1GiB. */
  totalSize?: Size | undefined;
}

/** PluginFailure is why something of a plugin's failed. It may hold text of the plugin's choosing. */
export interface PluginFailure {
  code: string;
  message: string;
  stack?: string | undefined;
}

/** PluginEvent is a change in a plugin's life. */
export interface PluginEvent {
  plugin: string;
  tenant: string;
  kind: "loaded" | "reloaded" | "reload_failed" | "started" | "retired" | "stopped" | "crashed" | "degraded" | "unloaded";
  /** Error is there for a crash, a degradation and a failed reload. */
  error?: PluginFailure | undefined;
}

/** PluginLog is a line that a plugin logged or printed, in its own words. */
export interface PluginLog {
  plugin: string;
  tenant: string;
  /** Hook is empty for a line that was printed, and for a warning of the host's, such as that logs were dropped. */
  hook: string;
  level: "info" | "warn" | "error";
  text: string;
  fields?: Json | undefined;
}

/** PluginParams describe a plugin and its host. */
export interface PluginParams extends PluginAPI {
  /** Dir is the plugin's folder. */
  dir: string;
  /** Tenant is whom it is loaded for. Each tenant has its own vault. */
  tenant?: string | undefined;
  /**
   * Grant is asked about each capability that the manifest declares, at each load. Only true grants it. Without
   * this, all that is declared is granted.
   */
  grant?: Func<Text, boolean> | undefined;
  limits?: PluginLimits | undefined;
  /** Vault keeps what the host downloads for the plugin. */
  vault?: Vault | undefined;
  /** Runtimes lists those that the manifest may choose. Without it all may be, executable too. */
  runtimes?: ReadonlyArray<string> | undefined;
  /** ManifestFields names the fields that the application adds to manifest.json. */
  manifestFields?: ReadonlyArray<string> | undefined;
  /** Lazy lets the process go once its hooks are known. The first call starts another. */
  lazy?: boolean | undefined;
  /** Watch reloads the plugin whenever its files change. It is for development. */
  watch?: boolean | undefined;
  /** AllowDowngrades lets it run where the system cannot enforce its whole sandbox. The policy must degrade too. */
  allowDowngrades?: boolean | undefined;
  /** OnEvent is told of each change in the plugin's life. */
  onEvent?: Listener<PluginEvent> | undefined;
  /** OnLog gets what the plugin logs and prints, which otherwise goes to the standard error. */
  onLog?: Listener<PluginLog> | undefined;
}

/** Manifest is a plugin's manifest.json. */
export interface Manifest {
  /** ID names the plugin in logs, and names its vault. It is the author's claim, and nothing verifies it. */
  id: string;
  name: string;
  version: string;
  description?: string | undefined;
  /** Permissions says which capabilities the plugin asks for. One that is absent is denied. */
  permissions: Record<string, boolean>;
  /** Main is the entry point, relative to the folder. The default is main.js or main.ts. */
  main: string;
  /** Runtime is embedded (the default), node, bun, deno, or executable for a Main that speaks the bridge. */
  runtime: string;
  /**
   * Extra has the value of each of [Config.ManifestFields] that the file has. They are the author's words,
   * unchecked.
   */
  extra?: Record<string, Json> | undefined;
}

/** PluginStatus is a plugin at one moment. */
export interface PluginStatus {
  state: "idle" | "starting" | "running" | "degraded" | "unloaded";
  manifest: Manifest;
  hooks: Array<string>;
  /** Granted has the capabilities in force. */
  granted: Array<string>;
  /** Calls is how many are in flight. */
  calls: number;
  downgrades: Array<Downgrade>;
  /** Crashes is how many there were within the window. */
  crashes: number;
  lastCrash?: PluginFailure | undefined;
  degradedUntil?: string | undefined;
}

/** PluginLoaded is a plugin that has been loaded. */
export interface PluginLoaded extends Held {
  status: PluginStatus;
}

/** PolicySource makes a policy in three layers. A key of a later one replaces the same key of an earlier one. */
export interface PolicySource {
  /** Base is default, for short work under tight limits, or roomy, for builds and servers. Neither grants anything. */
  base?: "default" | "roomy" | undefined;
  /** PolicyFile is a policy in YAML or JSON. */
  policyFile?: string | undefined;
  /** PolicyVars are the values of that file's templates. */
  policyVars?: Record<string, Json> | undefined;
  /** Policy is the ceiling: a run may narrow it, and can never widen it. */
  policy?: Policy | undefined;
}

/** Capacity bounds a runner. Further runs fail with the code overloaded. */
export interface Capacity {
  live: number;
  queued: number;
}

/** OpenParams set up a runner. */
export interface OpenParams extends PolicySource {
  /** Protocol is the version that the client speaks. */
  protocol: number;
  /**
   * Provide gives the last layer of each run's ceiling, in place of policy. If it fails, or its policy is not
   * valid, the run gets the strictest policy, and its report says so.
   */
  provide?: Func<Tenant, Policy> | undefined;
  /**
   * Secrets gives the value of one of the policy's secrets, if the run does not bring it. Null means that there is
   * none.
   */
  secrets?: Func<SecretQuestion, string | null> | undefined;
  /** Pool is how many sandboxes are kept built ahead. Each is used once. */
  pool?: number | undefined;
  /** Capacity bounds the sandboxes in use at once, and the runs that wait for one. */
  capacity?: Capacity | undefined;
}

/** Opened says who answers. */
export interface Opened {
  protocol: number;
  /** Version is the binary's release. */
  version: string;
}

/** BrowserParams describe a browser. Runs that share one see each other's pages and cookies. */
export interface BrowserParams {
  /**
   * Origins are the only places that pages may reach: "https://example.com", or a rule such as
   * "*.example.org:443".
   */
  origins: ReadonlyArray<string>;
  /** Deny lists exceptions, in the same forms. */
  deny?: ReadonlyArray<string> | undefined;
  /** Chromium is the browser's program. By default it is looked up on PATH. */
  chromium?: string | undefined;
}

/** SessionParams describe a session. */
export interface SessionParams extends SandboxOptions {
  /**
   * KillOffenderOnly has a session that passes its limit on memory or processes end only the command that asked
   * for more than was left.
   */
  killOffenderOnly?: boolean | undefined;
}

/** SessionOpened is a session that has started. */
export interface SessionOpened extends Held {
  /** Report states what is in force. */
  report: Report;
}

/** PullProgress tells how far the download of one layer has come. */
export interface PullProgress {
  /** Image is the name in full. */
  image: string;
  /** Layer is a digest. */
  layer: string;
  /** Done and total count bytes, as the registry sends them. */
  done: number;
  total: number;
}

/** PullParams name an image in a registry. */
export interface PullParams extends ByName {
  /** OnProgress is told how far the download is, for each layer that the store lacks. */
  onProgress?: Listener<PullProgress> | undefined;
}

/** ManifestParams name a plugin's folder. */
export interface ManifestParams {
  dir: string;
  /** ManifestFields names the fields that the application adds to manifest.json. */
  manifestFields?: ReadonlyArray<string> | undefined;
}

/** RenderParams are a template and its values. */
export interface RenderParams {
  text: string;
  context?: Json | undefined;
  /** Strict makes a missing path an error, unless it goes straight into the default filter. */
  strict?: boolean | undefined;
}

/** ProcessOptions are what a command and a script have in common. */
export interface ProcessOptions {
  /** Env is laid over the policy's environment. The host's is never inherited. */
  env?: Record<string, string> | undefined;
  /** SecretEnv is laid over env, and its values become *** in the output and in errors. The guest can read them. */
  secretEnv?: Record<string, string> | undefined;
  /** Dir is where it starts, by its name inside the sandbox. */
  dir?: string | undefined;
  /** Stdout gets the exact bytes as they are written. Without it they are kept in the Result, as text. */
  stdout?: Func<Piece, Empty> | undefined;
  /** Stderr is like stdout. */
  stderr?: Func<Piece, Empty> | undefined;
}

/** RunParams describe a command. */
export interface RunParams extends SandboxOptions, ProcessOptions {
  /** Args holds the command's name and its arguments. No shell reads them. */
  args: ReadonlyArray<string>;
  /** Session is where it runs. Without one it has a sandbox of its own, to which the sandbox's options apply. */
  session?: Handle | undefined;
  /** Input is all of the standard input, in base64. */
  input?: string | undefined;
  /** Stdin gives the standard input piece by piece. If it fails, the run is canceled. */
  stdin?: Func<Empty, Piece> | undefined;
  /** Started is given a handle for signals, which is good until the run ends. */
  started?: Listener<Held> | undefined;
}

/** Authorization is a call that waits to be authorized. */
export interface Authorization {
  /** Run names the run to the methods that an authorizer may use. */
  run: Handle;
  /** Seq is the call's number, as in the trace. */
  seq: number;
  namespace: string;
  name: string;
  /** Arguments are valid for the tool's schema. */
  arguments: Json;
  effect: Effect;
  kind: string;
  /** Suspended says that an earlier run listed this very call as pending. */
  suspended: boolean;
  /** Approved says that a decision has since approved it. It may still be refused, and suspend then lets it run. */
  approved: boolean;
}

/** Verdict is an authorizer's answer. Any other refuses the call. */
export type Verdict = "allow" | "refuse" | "suspend";

/**
 * Budget bounds one run that has tools. Outside code mode the policy has the limits on time, CPU, memory and the
 * console.
 */
export interface Budget {
  /** Time is 60s by default, and no more than the policy allows. */
  time?: Duration | undefined;
  /** CPU is 60s by default, and no more than the policy allows. */
  cpu?: Duration | undefined;
  /** Memory is 256MiB by default, and no more than the policy allows. */
  memory?: Size | undefined;
  /** Output is 4MiB by default, and no more than the policy allows. */
  output?: Size | undefined;
  /** Calls is for all calls, refused ones too. One more kills the run. The default is 40. */
  calls?: number | undefined;
  /** PerTool caps the calls of a tool ("browser.act") or of one kind ("browser.act:navigate"). */
  perTool?: Record<string, number> | undefined;
  /** Concurrent is how many calls run at once. The default is 8. */
  concurrent?: number | undefined;
  /** Arguments bounds the JSON of one call's arguments. The default is 32KiB. */
  arguments?: Size | undefined;
  /** Result bounds the JSON of one call's result. The default is 16MiB. */
  result?: Size | undefined;
  /** Sleep is the longest sleep that does not fail. The default is 10s. */
  sleep?: Duration | undefined;
  /** ConsoleLines is how many lines the console keeps. The default is 200. */
  consoleLines?: number | undefined;
  /** LineLength is how many characters it keeps of each. The default is 2,000. */
  lineLength?: number | undefined;
  /** Images is how many pictures tools may attach. The default is 16. */
  images?: number | undefined;
}

/** Toolbox is the tools of a run, and the rules for calling them. */
export interface Toolbox extends ToolList {
  /** Ceiling is the most that a call may do. Without it every effect is allowed. */
  ceiling?: Effect | undefined;
  /**
   * Authorize is asked before each call that has passed the other checks. If it fails, the call is refused with
   * its message.
   */
  authorize?: Func<Authorization, Verdict> | undefined;
  /** Trace is told of each call as it ends, refused ones too. */
  trace?: Listener<Call> | undefined;
  /** Image gets the pictures that tools attach. */
  image?: Listener<Image> | undefined;
  budget?: Budget | undefined;
  /** AllowEval leaves a script in code mode its eval and Function, or in Python eval, exec and compile. */
  allowEval?: boolean | undefined;
}

/** HeldJournal is a journal that the client holds, against all others, until the run has been answered. */
export interface HeldJournal {
  /** Text is all that was ever appended. */
  text: string;
  /** Append adds whole lines, and must not answer before they would survive a crash. */
  append: Func<Text, Empty>;
}

/** Decision answers one pending call. One that the journal already has changes nothing. */
export interface Decision {
  seq: number;
  /**
   * Action is approve or refuse. A call that is in doubt takes settle if it took effect, retry to run again, or
   * refuse.
   */
  action: "approve" | "refuse" | "settle" | "retry";
  /** Reason is the message of a refusal. */
  reason?: string | undefined;
  /** Result is what a settled call gave. */
  result?: Json | undefined;
}

/** ScriptParams are a script and all that it is given. */
export interface ScriptParams extends ScriptSource, SandboxOptions, ProcessOptions {
  /** Compiled stands for all of the script's source. */
  compiled?: Handle | undefined;
  /** Context is the script's input. */
  context?: Json | undefined;
  /** CodeMode gives the script tools to call, and takes away all else. */
  codeMode?: Toolbox | undefined;
  /** Functions gives the script tools to call, and takes nothing away. */
  functions?: Toolbox | undefined;
  /** JournalFile records a run in code mode, so that it can wait for approval and outlive its process. */
  journalFile?: string | undefined;
  /** Journal is like journalFile, in a store of the client's. */
  journal?: HeldJournal | undefined;
  /** Decisions answer the calls that an earlier Result had pending. */
  decisions?: ReadonlyArray<Decision> | undefined;
}

/** SignalParams name a command and a signal. */
export interface SignalParams extends Held {
  /** Signal is a name such as SIGTERM. */
  signal: string;
}

/** StopClockParams name a run. */
export interface StopClockParams {
  run: Handle;
}

/** JobRequest asks for a command to be run, once. */
export interface JobRequest extends MachineOptions {
  /**
   * Makes the request safe to repeat. Up to 200 letters, digits and . _ - : @ =, starting with a letter or a
   * digit.
   */
  id?: string | undefined;
  /** An argv, or one string for sh -c. */
  command: ReadonlyArray<string>;
  /** The machine to run in. Without it, one is made from the other fields, and removed afterwards. */
  machine?: string | undefined;
  cwd?: string | undefined;
  /** It is stored until the exec has finished, so it is no place for secrets. */
  env?: Record<string, string> | undefined;
  timeoutSeconds?: number | undefined;
  stdin?: string | undefined;
  /** Input that is not text. */
  stdinBase64?: string | undefined;
  /** Leaves the input open for the stdin route. */
  openStdin?: boolean | undefined;
}

/** SubmitParams describe a job. */
export interface SubmitParams extends AtServer {
  request: JobRequest;
}

/** UploadParams name a machine's file, and where its content comes from. */
export interface UploadParams extends Named {
  /** Path starts in the machine's directory, if it is relative. */
  path: string;
  content: Func<Empty, Piece>;
}

/** WaitParams name a job, and where its output goes. */
export interface WaitParams extends Named {
  /** Stdout gets the exact bytes from their start, each once, even if hutchd is restarted. */
  stdout?: Func<Piece, Empty> | undefined;
  /** Stderr is like stdout. */
  stderr?: Func<Piece, Empty> | undefined;
}

/** Invoke is the parameter of the method invoke. */
export interface Invoke {
  func: number;
  argument: Json;
}

/** Failure is the data of an error, in either direction. */
export interface Failure {
  /** Code says what kind of failure it is: one of the sidecar's own, a run's, a plugin's, or a tool's choice. */
  code?: string | undefined;
  /** Stack is that of a plugin's exception, in the plugin's own files. */
  stack?: string | undefined;
  /** Status is the HTTP status with which hutchd refused. */
  status?: number | undefined;
  /** File, Field, Line and Column are the place of a fault in a template or a file, as far as it is known. */
  file?: string | undefined;
  field?: string | undefined;
  line?: number | undefined;
  column?: number | undefined;
  /** Paths are the files of a conflict. */
  paths?: ReadonlyArray<string> | undefined;
  /** InDoubt, from a tool, says that the call may have taken effect all the same. */
  inDoubt?: boolean | undefined;
}

/** FailureCode is a failure of the sidecar's own. */
export type FailureCode = "bad_template" | "busy" | "canceled" | "closed" | "conflict" | "denied" | "failed" | "invalid" | "not_found" | "refused" | "unreachable" | "version_mismatch";

/** The requests that a client may send. */
export interface Methods {
  /** OpenBrowser gives a toolset that drives one Chromium, which the first call of a tool starts. */
  "browser.open": { params: BrowserParams; result: Held };
  /** Close ends what a handle names, and answers once it is gone. Closing twice is no error. */
  "close": { params: Held; result: Empty };
  /** ApplyDraft makes a draft's changes in the host's files. On a conflict it changes nothing. */
  "drafts.apply": { params: ApplyDraftParams; result: Applied };
  /** DraftChanges tells how a draft differs from the host's files, sorted by path. */
  "drafts.changes": { params: ByName; result: ChangeList };
  /** Diff writes a draft's changes as a unified diff, in git's form. */
  "drafts.diff": { params: DiffParams; result: Empty };
  /** DiscardDraft removes a draft, and leaves the host's files as they are. */
  "drafts.discard": { params: ByName; result: Empty };
  /** ListDrafts gives the user's drafts, sorted by name. */
  "drafts.list": { params: Empty; result: DraftList };
  /** CommitImage stores a draft's image, with all that the draft's runs have changed in it, under a new name. */
  "images.commit": { params: CommitParams; result: StoredImage };
  /** ListImages gives the user's images, sorted by name. */
  "images.list": { params: Empty; result: ImageList };
  /** LoadImages stores the images in a file, under the names in it. */
  "images.load": { params: LoadParams; result: ImageList };
  /** PullImage fetches an image from its registry, even if one of that name is stored. */
  "images.pull": { params: PullParams; result: StoredImage };
  /** RemoveImage takes a name out of the store, with the layers that nothing else needs. */
  "images.remove": { params: ByName; result: Empty };
  /** CancelJob kills every process of a job, and answers once it has finished. */
  "jobs.cancel": { params: Named; result: Job };
  /** DeleteJob deletes a finished job and its output. */
  "jobs.delete": { params: Named; result: Empty };
  /** GetJob gives a job's state now. */
  "jobs.get": { params: Named; result: Job };
  /** ListJobs gives a page of jobs, newest first. */
  "jobs.list": { params: ListParams; result: JobPage };
  /** SubmitJob has a command run, once, and answers when the request is stored. One that has no id is given one. */
  "jobs.submit": { params: SubmitParams; result: Job };
  /** WaitJob answers once a job has finished. Canceling it leaves the job running. */
  "jobs.wait": { params: WaitParams; result: Job };
  /**
   * CreateMachine makes a machine for many jobs, and answers once it runs or has failed. One that has no id is
   * given one.
   */
  "machines.create": { params: MachineParams; result: Machine };
  /** DeleteMachine removes a machine, and fails its jobs that have not finished. */
  "machines.delete": { params: Named; result: Empty };
  /** Fetch copies a file of a running machine's. */
  "machines.download": { params: FetchParams; result: Empty };
  /** GetMachine gives a machine's state now. */
  "machines.get": { params: Named; result: Machine };
  /** ListMachines gives a page of machines, newest first. */
  "machines.list": { params: ListParams; result: MachinePage };
  /** Upload makes or replaces a file of a running machine's. It appears whole or not at all. */
  "machines.upload": { params: UploadParams; result: Empty };
  /** ConnectMCP starts or dials MCP servers, whose tools a script can then call. */
  "mcp.connect": { params: MCPParams; result: MCPConnected };
  /** Open makes the process's one runner. It must be answered before any other request is sent. */
  "open": { params: OpenParams; result: Opened };
  /** CallPlugin calls a hook, and gives its value. A failure is an error with one of the plugins' codes. */
  "plugin.call": { params: PluginCallParams; result: Json };
  /** DeclareAPI gives a TypeScript declaration file for the authors of plugins. */
  "plugin.declarations": { params: PluginAPI; result: Text };
  /** LoadPlugin loads a plugin, and answers once its hooks are known. Closing the handle unloads it. */
  "plugin.load": { params: PluginParams; result: PluginLoaded };
  /** ReadManifest reads and checks a plugin's manifest, and runs nothing. */
  "plugin.manifest": { params: ManifestParams; result: Manifest };
  /** ReloadPlugin loads what is in the plugin's folder now. If that fails, the old version stays. */
  "plugin.reload": { params: Held; result: PluginStatus };
  /** PluginState describes a plugin now. */
  "plugin.status": { params: Held; result: PluginStatus };
  /** StopPlugin kills a plugin's processes and forgets its crashes. The next call starts it again. */
  "plugin.stop": { params: Held; result: Empty };
  /** LoadPolicy reads and checks a policy, for use as a ceiling. */
  "policy.load": { params: PolicySource; result: Policy };
  /**
   * Run runs a command, and answers once its processes are dead and its output is delivered. A run that is
   * refused, canceled or stopped at a limit is a Result too.
   */
  "run": { params: RunParams; result: Result };
  /** RunScript runs a script in a sandbox of its own. A script that fails is a Result too. */
  "script": { params: ScriptParams; result: Result };
  /** Compile checks a script in a sandbox without running any of it, and keeps it for many runs. */
  "script.compile": { params: CompileParams; result: CompileOutcome };
  /** Declare gives TypeScript that declares tools, for a model's prompt or an author's editor. */
  "script.declarations": { params: DeclareParams; result: Text };
  /** Dial connects to a TCP port on a session's own loopback, and answers once both directions have ended. */
  "session.dial": { params: DialParams; result: Empty };
  /** OpenSession starts one sandbox for many commands. A refusal is an error with a run's code. */
  "session.open": { params: SessionParams; result: SessionOpened };
  /** Signal sends a signal to a command that runs. It gives false once the run has ended. */
  "signal": { params: SignalParams; result: boolean };
  /**
   * Apply gives a copy of a configuration, with the fields that a schema marks rendered, and their secrets
   * resolved.
   */
  "template.apply": { params: ApplyParams; result: Json };
  /** Render replaces each {{ expression }} in a text by its value. */
  "template.render": { params: RenderParams; result: Text };
  /** Attach adds a picture to the run of a tool that is being called. */
  "tool.attach": { params: AttachParams; result: Empty };
  /** StopClock keeps time from counting against a run's limit, until the handle is closed or the run ends. */
  "tool.stopClock": { params: StopClockParams; result: Held };
}
