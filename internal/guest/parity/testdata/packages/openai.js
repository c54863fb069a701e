import OpenAI from "openai";
const client = new OpenAI({ apiKey: "key", baseURL: context.url });
const seen = [];
for await (const { path, body, authorization } of await client.chat.completions.create({ model: "m", messages: [], stream: true })) seen.push([path, body, authorization]);
export default seen;
