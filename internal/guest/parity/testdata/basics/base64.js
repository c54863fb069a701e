import { see, random } from "parity";

for (let length = 0; length < 40; length++) {
  const text = String.fromCharCode(...random.bytes(length));
  see(`btoa of ${length} bytes`, () => [btoa(text), atob(btoa(text)) === text]);
}
see("btoa of a wide character", () => btoa("€"));
see("atob of a stray character", () => atob("a!"));
for (let i = 0; i < 200; i++) {
  const text = random.text(i % 10, i % 3 ? "AQgw+/ =" : "AQgw=\t\n\f\r\v-");
  see(`atob of ${JSON.stringify(text)}`, () => atob(text));
}
see("a long text", () => atob(btoa("aé\xff".repeat(5000))) === "aé\xff".repeat(5000));
see("values that are no strings", () => [btoa(null), btoa(undefined), btoa(12), atob(null), atob(1234)]);
see("atob of nothing", () => atob());
see("btoa of nothing", () => btoa());
