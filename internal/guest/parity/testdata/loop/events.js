import { see, random } from "parity";

const fields = (e) => [e.type, e.bubbles, e.cancelable, e.composed, e.defaultPrevented, e.eventPhase, e.isTrusted, e.returnValue, e.cancelBubble, `${e}`];
for (const args of [[], ["a"], [undefined], [1, null], ["a", 1], ["a", { bubbles: 1, cancelable: "x", composed: {} }], [Symbol.iterator]]) {
  see("new Event", () => fields(new Event(...args)));
  see("new CustomEvent", () => new CustomEvent(...args).detail);
}
see("detail", () => new CustomEvent("a", { detail: { n: 1 } }).detail);
see("phases", () => [Event.NONE, Event.CAPTURING_PHASE, Event.AT_TARGET, Event.BUBBLING_PHASE]);
see("during and after a dispatch", () => {
  const [target, event, seen] = [new EventTarget(), new Event("a", { cancelable: true }), []];
  const look = () => seen.push([event.target === target, event.currentTarget === target, event.composedPath().length, ...fields(event)]);
  target.addEventListener("a", function () {
    event.preventDefault();
    seen.push(this === target);
    look();
  });
  seen.push(target.dispatchEvent(event));
  look();
  return seen;
});
for (const args of [[], ["a"], ["a", 1], ["a", () => {}, { signal: 1 }], ["a", {}, true]]) {
  see("addEventListener", () => new EventTarget().addEventListener(...args));
}
for (const args of [[], [{ type: "a" }]]) see("dispatchEvent", () => new EventTarget().dispatchEvent(...args));

for (let i = 0; i < 60; i++) {
  const steps = Array.from({ length: 25 }, () => [random.below(7), random.pick(["a", "b"]), random.below(5), random.below(3) === 0]);
  see(`listeners ${i}`, () => {
    const [target, log] = [new EventTarget(), []];
    const listeners = [
      () => log.push(0),
      { handleEvent: () => log.push(1) },
      (event) => (log.push(2), event.stopImmediatePropagation()),
      (event) => (log.push(3), target.removeEventListener(event.type, listeners[0])),
      (event) => (log.push(4), event.preventDefault()),
    ];
    for (const [step, type, n, flag] of steps) {
      if (step < 4) target.addEventListener(type, listeners[n], { once: flag });
      else if (step === 4) target.removeEventListener(type, listeners[n]);
      else log.push(target.dispatchEvent(new Event(type, { cancelable: flag })));
    }
    return log;
  });
}

see("a listener's signal", () => {
  const [target, controller, log] = [new EventTarget(), new AbortController(), []];
  target.addEventListener("a", () => log.push(1), { signal: controller.signal });
  target.dispatchEvent(new Event("a"));
  controller.abort();
  target.addEventListener("a", () => log.push(2), { signal: controller.signal });
  target.dispatchEvent(new Event("a"));
  return log;
});
see("new AbortSignal", () => new AbortSignal());
for (const reason of [undefined, null, 0, new RangeError()]) see("a reason", () => [AbortSignal.abort(reason).aborted, AbortSignal.abort(reason).reason]);
for (const delay of [undefined, "1", -1, 1.5, 2 ** 32]) see(`a timeout of ${delay}`, () => AbortSignal.timeout(delay).aborted);
for (const list of [undefined, [1], [], [AbortSignal.abort(1), AbortSignal.abort(2)]]) see("any", () => AbortSignal.any(list).reason);
see("onabort", () => {
  const [controller, log] = [new AbortController(), []];
  const { signal } = controller;
  log.push(signal.onabort, `${signal}`, `${controller}`);
  signal.addEventListener("abort", () => log.push("first"));
  signal.onabort = () => log.push("replaced");
  signal.addEventListener("abort", () => log.push("last"));
  signal.onabort = (event) => log.push(event.isTrusted);
  AbortSignal.any([AbortSignal.any([signal])]).onabort = (event) => log.push(event.target.reason);
  controller.abort("why");
  return log;
});

for (const name of ["IndexSizeError", "NotFoundError", "NetworkError", "AbortError", "TimeoutError", "DataCloneError", "OperationError", "", undefined]) {
  see(`a DOMException named ${name}`, () => {
    const error = new DOMException("m", name);
    return [error, `${error}`, Object.keys(error), Object.prototype.toString.call(error)];
  });
}
see("DOMException's constants", () => Object.entries(DOMException));
see("DOMException's options", () => ((error) => [error, error.cause])(new DOMException("m", { name: "AbortError", cause: 1 })));
