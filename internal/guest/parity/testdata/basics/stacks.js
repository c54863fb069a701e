import { see } from "parity";

see("a stack that is captured before the error has its name", () => {
  function Late(message) {
    Error.captureStackTrace(this, Late);
    Object.assign(this, { name: "Late", message });
  }
  const error = new Late("first");
  const head = () => error.stack.split("\n")[0];
  const before = head();
  error.message = "second";
  const after = head();
  error.stack = "its own";
  return [before, after, head(), /hutch:\S+\.cjs/.test(new Late("").stack), Object.freeze(new Late("frozen")).stack.split("\n")[0]];
});
see("a stack that is set on heirs of a captured one", () => {
  const parent = new Error("no");
  Error.captureStackTrace(parent);
  const heirs = ["a", "b"].map((stack) => Object.assign(Object.create(parent), { stack }));
  return [heirs.map((heir) => heir.stack), parent.stack.split("\n")[0]];
});
