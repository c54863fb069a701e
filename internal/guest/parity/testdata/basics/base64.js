import { see, random } from "parity";

for (let length = 0; length < 40; length++) {
  const text = String.fromCharCode(...random.bytes(length));
  see(`btoa of ${length} bytes`, () => [btoa(text), atob(btoa(text)) === text]);
}
see("btoa of a wide character", () => btoa("€"));
see("atob of a stray character", () => atob("a!"));
