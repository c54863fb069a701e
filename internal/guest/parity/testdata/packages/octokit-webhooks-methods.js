import { sign, verify } from "@octokit/webhooks-methods";
const signature = await sign("secret", '{"action":"opened"}');
export default [signature, await verify("secret", '{"action":"opened"}', signature), await verify("secret", "{}", signature)];
