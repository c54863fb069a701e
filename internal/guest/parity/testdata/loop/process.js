import { see } from "parity";
import imported from "node:process";

see("the module", () => imported === process);
see("the system", () => [process.platform, process.arch, typeof process.pid, /^v\d+\.\d+\.\d+$/.test(process.version)]);
see("hrtime", () => {
  const [seconds, nanoseconds] = process.hrtime(process.hrtime());
  return [seconds < 60, Number.isInteger(nanoseconds) && nanoseconds >= 0, process.hrtime.bigint() > 0n, process.uptime() > 0];
});
see("listeners", () => {
  const log = [];
  const listener = function (n) { log.push([this === process, n]); };
  log.push(process.on("mine", listener).once("mine", listener) === process, process.listenerCount("mine"), process.emit("mine", 1));
  log.push(process.off("mine", listener).emit("mine", 2));
  return log;
});
for (const args of [["w"], ["w", "MyWarning", "C1"], ["w", { type: "T", code: "C2", detail: "d" }], [new RangeError("r")], [1]]) {
  see("emitWarning", async () => {
    process.emitWarning(...args);
    const warning = await new Promise((resolve) => process.once("warning", resolve));
    return [warning, warning.message, warning.detail];
  });
}
see("stdout", () => new Promise((resolve) => process.stdout.write("", () => resolve([process.stdout.isTTY, process.stdout.fd, process.stderr.fd]))));

const entry = (e) => [e.name, e.entryType, e.startTime, e.duration, e.detail, e instanceof PerformanceEntry];
see("marks", () => [entry(performance.mark("b", { startTime: 9 })), entry(performance.mark("a", { startTime: 4, detail: { n: 1 } }))]);
for (const args of [
  ["a", "b"], [undefined, "b"], [{ start: "a", duration: 2 }], [{ end: 20, duration: 2, detail: 1 }], [{ start: 1, end: "a" }],
  ["nope"], [{ start: -1 }], [{ start: 1, end: 2, duration: 1 }], [{ start: 1 }, "b"],
]) {
  see(`measure ${JSON.stringify(args)}`, () => entry(performance.measure("m", ...args)));
}
see("entries", () => [performance.getEntriesByType("mark").map(entry), performance.getEntriesByName("m", "measure").length]);
see("clearing", () => (performance.clearMarks("a"), performance.clearMeasures(), performance.getEntries().map(entry)));
see("performance", () => [performance instanceof EventTarget, Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 5000]);
see("new Performance", () => new Performance());
