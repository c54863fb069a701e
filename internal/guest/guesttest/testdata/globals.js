const failed = [];
const check = (what, got, want) => got === want || failed.push({ what, got, want });
const thrown = (f) => {
  try {
    f();
  } catch (error) {
    return error.name;
  }
};

const order = [];
await new Promise((done) => {
  clearTimeout(setTimeout(() => order.push("cleared"), 1));
  setTimeout((word) => (order.push(word), queueMicrotask(() => order.push("between"))), 1, "first");
  setTimeout(() => {
    const ticking = setInterval(() => order.push("tick") === 5 && (clearInterval(ticking), done()), 1);
  }, 1);
  queueMicrotask(() => order.push("micro"));
});
check("timers", order.join(), "micro,first,between,tick,tick");
check("performance", performance.now() > 0, true);

check("btoa", btoa("\0\xff!?"), "AP8hPw==");
check("atob", atob(" AP8h Pw"), "\0\xff!?");
check("bad base64", thrown(() => atob("a")) + thrown(() => btoa("€")), "InvalidCharacterErrorInvalidCharacterError");

check("encode", new TextEncoder().encode("\0é😀\ud800").join(), "0,195,169,240,159,152,128,239,191,189");
const { read, written } = new TextEncoder().encodeInto("aé😀", new Uint8Array(5));
check("encodeInto", `${read} ${written}`, "2 3");
check("decode", new TextDecoder().decode(Uint8Array.of(239, 187, 191, 97, 237, 160, 226, 130, 98)), "a\ufffd\ufffd\ufffdb");
const decoder = new TextDecoder();
check("stream", decoder.decode(Uint8Array.of(97, 226, 130), { stream: true }) + decoder.decode(Uint8Array.of(172)), "a€");
check("fatal", thrown(() => new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(255))), "TypeError");

const original = { date: new Date(5), map: new Map([[1, new Set([/a/g])]]), bytes: Uint16Array.of(1, 2), error: new RangeError("r") };
original.self = original;
const copy = structuredClone(original);
original.bytes[0] = 9;
check("clone", [copy.self === copy, copy.date.getTime(), ...copy.map.get(1), copy.bytes, copy.error].join(" "), "true 5 /a/g 1,2 RangeError: r");
check("no clone", thrown(() => structuredClone({ f() {} })), "DataCloneError");

const controller = new AbortController();
const either = AbortSignal.any([controller.signal]);
let aborts = 0;
controller.signal.onabort = () => aborts++;
controller.signal.addEventListener("abort", () => aborts++, { once: true });
controller.abort();
controller.abort("again");
check("abort", `${aborts} ${either.aborted} ${thrown(() => either.throwIfAborted())}`, "2 true AbortError");
const keepAlive = setTimeout(() => {}, 1e6);
const timeout = AbortSignal.timeout(1);
await new Promise((done) => timeout.addEventListener("abort", done));
clearTimeout(keepAlive);
check("timeout", timeout.reason.name, "TimeoutError");

check("UUID", /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()), true);
const random = new Uint32Array(10);
crypto.getRandomValues(random.subarray(1, 9));
check("random", `${random[0]} ${random.some(Boolean)} ${random[9]}`, "0 true 0");
return failed;
