import { Webhook } from "standardwebhooks";
const [webhook, now] = [new Webhook(`whsec_${btoa("a secret")}`), new Date()];
const headers = { "webhook-id": "1", "webhook-timestamp": `${Math.floor(now / 1000)}`, "webhook-signature": webhook.sign("1", now, '{"a":1}') };
export default [webhook.verify('{"a":1}', headers), webhook.sign("1", new Date(0), "é")];
