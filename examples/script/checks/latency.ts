import { defineCheck } from "@acme/sdk";

export default defineCheck(({ latencyMs }) => (latencyMs > 250 ? `took ${latencyMs} ms` : undefined));
