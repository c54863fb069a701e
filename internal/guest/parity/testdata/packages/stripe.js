import Stripe from "stripe";
const { hostname, port } = new URL(context.url);
const stripe = new Stripe("sk_test_1", { host: hostname, port, protocol: "http" });
const { method, path, body, authorization } = await stripe.customers.create({ email: "ada@example.test", metadata: { plan: "pro" } });
const [payload, secret] = ['{"id":"evt_1","object":"event"}', "whsec_1"];
const header = await stripe.webhooks.generateTestHeaderStringAsync({ payload, secret });
export default [method, path, body, authorization, await stripe.webhooks.constructEventAsync(payload, header, secret)];
