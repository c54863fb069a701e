// An MCP server with the one tool add.
import { createInterface } from "node:readline";

const number = { type: "number" };
const add = {
  name: "add",
  description: "Adds two numbers.",
  inputSchema: { type: "object", properties: { a: number, b: number }, required: ["a", "b"] },
  annotations: { readOnlyHint: true },
};
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "calc", version: "1" } }),
  "tools/list": () => ({ tools: [add] }),
  "tools/call": ({ arguments: { a, b } }) => ({ content: [], structuredContent: { sum: a + b } }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const answer = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
