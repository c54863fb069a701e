// peer: deno
// Where Node 20 departs from the URL standard.
import { see } from "parity";

for (const input of ["http://h/a/..", "x://h/%2e.", "x://h/a/b/..", "file:///C:/..", "http://h/a/b/.%2E"]) see(input, () => new URL(input).href);
for (const port of ["[::2]", "x", "-1"]) see(`port ${port}`, () => Object.assign(new URL("http://h:81"), { port }).href);
see("an empty host", () => Object.assign(new URL("x:/a"), { host: "#" }).href);
