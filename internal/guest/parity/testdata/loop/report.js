// peer: deno
import { see } from "parity";

see("new PromiseRejectionEvent", () => ((e) => [e.type, e.reason, e.cancelable])(new PromiseRejectionEvent("r", { promise: Promise.resolve(), reason: 1 })));
see("new ErrorEvent", () => ((e) => [e.message, e.filename, e.lineno, e.colno, e.error])(new ErrorEvent("e", { message: "m", lineno: 2 })));
see("new Navigator", () => Promise.resolve().then(() => new Navigator()).catch((error) => error.name));
see("navigator", () => [navigator instanceof Navigator, navigator.language]);
