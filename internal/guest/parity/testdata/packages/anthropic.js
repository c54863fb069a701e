import Anthropic from "@anthropic-ai/sdk";
const client = new Anthropic({ apiKey: "key", baseURL: context.url });
const { method, path, body } = await client.messages.create({ model: "m", max_tokens: 5, messages: [{ role: "user", content: "é" }] });
export default [method, path, body];
