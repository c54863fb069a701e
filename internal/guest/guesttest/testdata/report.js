// Cancels the next event of a type on the global object, and gives it.
const next = (type) => new Promise((resolve) => addEventListener(type, (event) => (event.preventDefault(), resolve(event)), { once: true }));
const causes = {
  reportError: (error) => reportError(error),
  microtask: (error) => queueMicrotask(() => { throw error; }),
  listener(error) {
    const target = new EventTarget();
    target.addEventListener("a", () => { throw error; });
    target.dispatchEvent(new Event("a"));
  },
};

const seen = [];
for (const cause of Object.values(causes)) {
  const [error, fired] = [new RangeError("r"), next("error")];
  cause(error);
  const event = await fired;
  seen.push([event instanceof ErrorEvent, event.error === error, event.message, event.cancelable, event.target === globalThis]);
}

const promise = Promise.reject(7);
const unhandled = await next("unhandledrejection");
promise.catch(() => {});
for (const event of [unhandled, await next("rejectionhandled")]) {
  seen.push([event instanceof PromiseRejectionEvent, event.promise === promise, event.reason, event.cancelable]);
}
return seen;
