// The entry for `import`. The names are listed because a star would also export __esModule.
export { HutchError, PluginError, ToolError, approve, open, refuse, retry, settle, tool } from "./index.js";
export type * from "./index.js";
