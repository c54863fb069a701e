import { see } from "parity";

const next = (port) => new Promise((resolve) => (port.onmessage = resolve));
function using(label, use) {
  see(label, async () => {
    const { port1, port2 } = new MessageChannel();
    try {
      return await use(port1, port2);
    } finally {
      port1.close();
    }
  });
}

using("a message is a copy", async (a, b) => {
  const sent = { map: new Map([[1, new Date(2)]]) };
  a.postMessage(sent);
  sent.map.clear();
  const event = await next(b);
  return [event.type, event.data, event.ports, event.origin, event.source, event.target === b, event instanceof MessageEvent];
});
using("messages keep their order, after the microtasks", (a, b) => {
  const log = [];
  for (const n of [1, 2, 3]) a.postMessage(n);
  queueMicrotask(() => log.push("microtask"));
  return new Promise((resolve) => b.addEventListener("message", ({ data }) => log.push(data) === 4 && resolve(log)));
});
using("what was sent before a close arrives", async (a, b) => {
  const arrived = next(b);
  a.postMessage("last");
  a.close();
  a.postMessage("lost");
  return (await arrived).data;
});
using("a buffer is transferred", async (a, b) => {
  const { buffer } = Uint8Array.of(1, 2);
  a.postMessage(buffer, { transfer: [buffer] });
  return [buffer.byteLength, (await next(b)).data];
});
using("a port is transferred", async (a, b) => {
  const { port1, port2 } = new MessageChannel();
  a.postMessage({ reply: [port2] }, [port2]);
  const { data, ports } = await next(b);
  data.reply[0].postMessage("back");
  const answer = await next(port1);
  port1.close();
  return [ports[0] === data.reply[0], answer.data];
});
using("a function", (a) => a.postMessage(() => {}));
using("no message", (a) => a.postMessage());
using("the port itself", (a) => a.postMessage(1, [a]));
see("new MessagePort", () => Promise.resolve().then(() => new MessagePort()).catch((error) => error.name));
see("new MessageEvent", () => ((e) => [e.data, e.origin, e.lastEventId, e.ports])(new MessageEvent("m", { data: 0, origin: "o", lastEventId: 1 })));

see("a broadcast", async () => {
  const [sender, first, second, other] = ["a", "a", "a", "b"].map((name) => new BroadcastChannel(name));
  const log = [];
  sender.onmessage = other.onmessage = () => log.push("stray");
  sender.postMessage({ n: 1 });
  const [x, y] = await Promise.all([next(first), next(second)]);
  for (const channel of [sender, first, second, other]) channel.close();
  return [log, x.data, y.data, x.data === y.data, sender.name];
});
see("a closed broadcast", () => {
  const channel = new BroadcastChannel("a");
  channel.close();
  channel.postMessage(1);
});
