// An agent's run_code tool. The model writes one program, which can call the tools below and do nothing else. A write
// suspends the run until a person has decided; it waits in a file, with no process, and any process can resume it.
//
// No model is called here. askModel gives a canned program, and askPerson decides by a rule.
//
// From the top of a checkout:
//
//   go build -o hutch ./cmd/hutch && export HUTCH_BIN=$PWD/hutch
//   (cd sdk/typescript && npm install && npm run build)
//   cd examples/typescript/agent && npm install && npm start
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { approve, open, refuse, tool, ToolError, type Decision, type PendingCall } from "hutch-sandbox";
import { z } from "zod";

const Order = z.object({ id: z.string(), cents: z.number(), state: z.enum(["delivered", "lost", "refunded"]) });

const orders: z.infer<typeof Order>[] = [
  { id: "A-1", cents: 900, state: "lost" },
  { id: "A-2", cents: 4500, state: "delivered" },
  { id: "A-3", cents: 120000, state: "lost" },
];

const tools = {
  shop: {
    findOrders: tool({
      description: "Lists the orders in a state.",
      effect: "read",
      input: z.object({ state: Order.shape.state }),
      output: z.array(Order),
      call({ state }) {
        console.log(`shop: looking for ${state} orders`);
        return orders.filter((order) => order.state === state);
      },
    }),
    refund: tool({
      description: "Pays an order's price back. A person must approve it.",
      effect: "write",
      input: z.object({ id: z.string(), cents: z.number().describe("The whole price.") }),
      output: z.string(),
      call({ id, cents }) {
        const order = orders.find((order) => order.id === id && order.cents === cents && order.state !== "refunded");
        if (!order) throw new ToolError("not_found", `no order ${id} with that price is left to refund`);
        order.state = "refunded";
        console.log(`shop: refunded ${id}`);
        return "refunded";
      },
    }),
  },
};

const h = await open();
const journals = await mkdtemp(join(tmpdir(), "agent-")); // in a product, a lasting folder that no tool can reach

/** Runs a program, or resumes it. Calls that have ended are answered from the journal, and never made twice. */
function runCode(callId: string, source: string, decisions: Decision[] = []) {
  return h.script({
    source,
    tools,
    budget: { time: "30s", calls: 20 },
    authorize: ({ effect }) => effect === "read" || "suspend",
    journal: join(journals, callId),
    decisions,
  });
}

/** Send the tool's definition to your model's API here, and give back its call. */
function askModel(task: string, definition: { name: string; description: string }) {
  console.log(`task: ${task}\n${definition.name}: ${definition.description}`);
  const code = `
    const lost = await shop.findOrders({ state: "lost" });
    const refund = ({ id, cents }) => shop.refund({ id, cents }).catch((error) => error.message);
    return Promise.all(lost.map(async (order) => ({ id: order.id, outcome: await refund(order) })));`;
  return { id: "call-1", code };
}

/** Show the call in your application here. The answer may take days. */
function askPerson({ seq, name, arguments: args }: PendingCall): Decision {
  const small = (args as { cents: number }).cents <= 10000;
  console.log(`person: ${small ? "approves" : "refuses"} ${name}(${JSON.stringify(args)})`);
  return small ? approve(seq) : refuse(seq, "a manager must see this one");
}

try {
  const description = `Runs the body of an async JavaScript function, and gives what it returns. It has:\n${await h.declarations(tools)}`;
  const call = askModel("Refund the orders that were lost.", { name: "run_code", description });

  let result = await runCode(call.id, call.code);
  while (result.error?.code === "suspended") {
    console.log(`suspended, with ${result.pending?.length} calls to decide`);
    result = await runCode(call.id, call.code, result.pending?.map(askPerson));
  }
  console.log("for the model:", JSON.stringify(result.error ?? result.value));
} finally {
  await h.close();
  await rm(journals, { recursive: true });
}
