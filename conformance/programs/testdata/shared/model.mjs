// Runs a coding agent against a mock of its model, on loopback: node model.mjs AGENT ARGUMENTS...
// The model has the agent run `sh task.sh`, and then repeats the line of its output that starts with "result:".
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const command = "sh task.sh";

// Each API gives its events: a call of the shell tool while there is no answer, and then the answer.
function anthropic(answer) {
  const [block, delta] = answer
    ? [{ type: "text", text: "" }, { type: "text_delta", text: answer }]
    : [
        { type: "tool_use", id: "toolu_1", name: "Bash", input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify({ command }) },
      ];
  const usage = { input_tokens: 1, output_tokens: 1 };
  return [
    { type: "message_start", message: { id: `msg_${block.type}`, type: "message", role: "assistant", model: "mock", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: answer ? "end_turn" : "tool_use" }, usage },
    { type: "message_stop" },
  ];
}

function openai(answer) {
  const item = answer
    ? { type: "message", role: "assistant", content: [{ type: "output_text", text: answer }] }
    : { type: "function_call", call_id: "call_1", name: "exec_command", arguments: JSON.stringify({ cmd: command, login: false, yield_time_ms: 30000 }) };
  return [
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: "resp_1" } },
  ];
}

function gemini(answer) {
  const part = answer ? { text: answer } : { functionCall: { name: "run_shell_command", args: { command } } };
  return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
}

const apis = { messages: anthropic, responses: openai, streamGenerateContent: gemini };

const server = createServer(async (request, response) => {
  const body = await text(request);
  const api = apis[request.url.split("?")[0].split(/[/:]/).pop()];
  if (!api) return response.writeHead(404).end();
  const called = /"(tool_result|function_call_output|functionResponse)"/.test(body);
  const answer = called && (body.match(/result: \/[^\\"]*/)?.[0] ?? `no result in ${body.slice(-2000)}`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of api(answer)) {
    response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
});
await once(server.listen(0, "127.0.0.1"), "listening");

const env = { ...process.env, MODEL_URL: `http://127.0.0.1:${server.address().port}` };
const agent = spawn(process.argv[2], process.argv.slice(3), { env, stdio: "inherit" });
process.exit((await once(agent, "exit"))[0] ?? 1);
