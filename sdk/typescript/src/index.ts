/// <reference lib="esnext.disposable" preserve="true" />

export { HutchError, PluginError, ToolError } from "./errors.js";
export { open } from "./hutch.js";
export { approve, refuse, retry, settle } from "./journal.js";
export { tool } from "./tool.js";

export type { CommandOptions, RunOptions } from "./command.js";
export type { ApplyDraftOptions, DiffOptions, Drafts, StreamedDiffOptions } from "./drafts.js";
export type { ErrorDetails } from "./errors.js";
export type { Hutch, OpenOptions, PolicySource } from "./hutch.js";
export type { Images, LoadOptions, PullOptions } from "./images.js";
export type { Jobs, ListOptions, Machines, WaitOptions } from "./jobs.js";
export type { HeldJournal, JournalStore } from "./journal.js";
export type { Abortable, HostPath, Secrets } from "./options.js";
export type { ManifestOptions, Plugin, PluginCallOptions, PluginOptions, Vault } from "./plugin.js";
export type { Api, ApiFunction, ApiMethod, ApiOptions, ApiParam, Caller } from "./plugin-api.js";
export type { Process } from "./process.js";
export type { Result } from "./result.js";
export type { ProcessOptions, SandboxOptions } from "./sandbox.js";
export type { JsonSchema, Schema, StandardSchema } from "./schema.js";
export type { Compilation, CompileOptions, Compiled, DeclarationOptions, ScriptOptions, ScriptSource } from "./script.js";
export type { Session, SessionOptions } from "./session.js";
export type { Sink } from "./sink.js";
export type { Socket } from "./socket.js";
export type { Source } from "./source.js";
export type { ApplyOptions, RenderOptions } from "./template.js";
export type { Namespace, Tool, ToolFunction } from "./tool.js";
export type { CallContext, Image, ToolContext } from "./tool-context.js";
export type { Authorization, ToolRules, Tools } from "./toolbox.js";
export type { BrowserOptions, MCPOptions, MCPServers, Toolset } from "./toolset.js";
export type {
  Applied,
  Budget,
  Call,
  Capacity,
  Change,
  ChangeKind,
  Classification,
  ConsoleLine,
  Decision,
  Denial,
  Downgrade,
  Download,
  DraftInfo,
  Duration,
  Effect,
  Job,
  JobPolicy,
  JobRequest,
  JobResult,
  JobServer,
  Limits,
  MCPServer,
  Machine,
  MachineRequest,
  Manifest,
  NetworkDecision,
  Notice,
  PendingCall,
  PluginEvent,
  PluginLimits,
  PluginLog,
  PluginStatus,
  Policy,
  PullProgress,
  Report,
  RunError,
  RunErrorCode,
  Secret,
  Size,
  StoredImage,
  Usage,
} from "./protocol.js";
