// A monitoring service, whose tenants write their own checks. Each check reaches only its tenant's hosts, and uses that
// tenant's token without ever seeing it. Two small servers stand in for the tenants' sites.
//
// From the top of a checkout:
//
//   go build -o hutch ./cmd/hutch && export HUTCH_BIN=$PWD/hutch
//   (cd sdk/typescript && npm install && npm run build)
//   cd examples/typescript/monitor && npm install && npm start
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { open, type Policy } from "hutch-sandbox";

interface Tenant {
  host: string;
  token: string;
  /** Each check's script in checks/, and its settings. Both are the tenant's own work. */
  checks: { script: string; settings: { url: string; maxQueue?: number } }[];
}

interface Verdict {
  healthy: boolean;
  reason: string;
}

async function startSite(token: string, queue: number): Promise<string> {
  const site = createServer((request, response) => {
    response.statusCode = request.headers.authorization === `Bearer ${token}` ? 200 : 401;
    response.end(JSON.stringify({ queue }));
  });
  await once(site.listen(0, "127.0.0.1").unref(), "listening");
  return `127.0.0.1:${(site.address() as AddressInfo).port}`;
}

const acmeSite = await startSite("acme-token-7f3a", 12);
const zetaSite = await startSite("zeta-token-91c4", 340);

// This would be your database.
const tenants: Record<string, Tenant> = {
  acme: {
    host: acmeSite,
    token: "acme-token-7f3a",
    checks: [
      { script: "queue.js", settings: { url: "{{ site }}/status", maxQueue: 100 } },
      { script: "token.js", settings: { url: "{{ site }}/status" } },
      { script: "broken.js", settings: { url: "{{ site }}/status" } },
    ],
  },
  zeta: {
    host: zetaSite,
    token: "zeta-token-91c4",
    checks: [
      { script: "queue.js", settings: { url: "{{ site }}/status?for={{ tenant | urlencode }}", maxQueue: 100 } },
      { script: "queue.js", settings: { url: `http://${acmeSite}/status`, maxQueue: 100 } }, // not zeta's to probe
    ],
  },
};

function policyOf(tenant: string): Policy {
  const { host } = tenants[tenant]!; // if this throws, the run gets no network at all
  return {
    limits: { time: "10s", memory: "128MiB" },
    network: { allow: [host] },
    secrets: [{ name: "TOKEN", hosts: [host] }],
  };
}

const read = (name: string) => readFile(new URL(name, import.meta.url), "utf8");
const settingsSchema = { properties: { url: { type: "string", "x-templatable": true } } };
const modules = { "@monitor/sdk": await read("sdk.js") };

const h = await open({ policy: policyOf, secrets: (_name, tenant) => tenants[tenant]?.token });

async function runCheck(tenant: string, { script, settings }: Tenant["checks"][number]): Promise<string> {
  // A service would compile when the tenant saves a check, and keep the result for every run.
  const { compiled, result } = await h.compile({ tenant, name: script, source: await read(`checks/${script}`), modules });
  if (!compiled) return `rejected: a mistake in line ${result.error?.thrown?.line}`;
  try {
    const values = { tenant, site: `http://${tenants[tenant]!.host}` };
    const context = await h.applyTemplates(settingsSchema, settings, values, { strict: true });
    const run = await h.script<Partial<Verdict> | null>({ tenant, compiled, context });
    if (run.error) return `could not run: ${run.error.code}`; // run.error.message and run.denials say more
    return `${run.value?.healthy === true ? "up" : "down"}: ${JSON.stringify(run.value?.reason)}`; // a tenant's words, so quoted
  } finally {
    await compiled.close();
  }
}

try {
  for (const [tenant, { checks }] of Object.entries(tenants)) {
    const lines = await Promise.all(checks.map(async (check) => `${tenant} ${check.script} ${await runCheck(tenant, check)}`));
    console.log(lines.join("\n"));
  }
} finally {
  await h.close();
}
