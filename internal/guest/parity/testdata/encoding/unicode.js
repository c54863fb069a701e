import { see, random } from "parity";

for (const Class of [TextEncoder, TextDecoder]) see(Class.name, () => [`${new Class()}`, Object.keys(Class.prototype).sort()]);
for (const label of ["UTF8", " utf-8\n", "latin1", "ucs-2", "", "utf-7", "replacement", "iso-2022-kr", null]) {
  see(`label ${label}`, () => new TextDecoder(label).encoding);
}
for (const input of [undefined, null, "text", [1], new ArrayBuffer(1), new SharedArrayBuffer(1), new DataView(Uint8Array.of(97, 98).buffer, 1)]) {
  see(`decode ${input}`, () => new TextDecoder().decode(input));
}
see("options", () => new TextDecoder("utf-8", 1));
see("encode", () => [undefined, null, 1, "\ud800"].map((input) => new TextEncoder().encode(input)));
see("encodeInto a list", () => new TextEncoder().encodeInto("a", []));
see("encodeInto of a number", () => new TextEncoder().encodeInto(1, new Uint8Array(1)));

for (let i = 0; i < 100; i++) {
  const [text, room] = [random.text(random.below(6), "aé€😀\ud800"), new Uint8Array(random.below(12))];
  see(`encodeInto ${text.toWellFormed()} ${room.length}`, () => [new TextEncoder().encodeInto(text, room), room]);
}

const PIECES = [[0x61], [0xc3, 0xa9], [0xe2, 0x82, 0xac], [0xf0, 0x9f, 0x98, 0x80], [0xef, 0xbb, 0xbf], [0xed, 0xa0, 0x80], [0xc0], [0xf4, 0x90]];
for (let i = 0; i < 200; i++) {
  const bytes = Uint8Array.from(Array.from({ length: 4 }, () => random.pick(PIECES).slice(0, 1 + random.below(7))).flat());
  const options = { fatal: random.below(4) === 0, ignoreBOM: random.below(2) === 0 };
  see(`utf-8 ${bytes} ${JSON.stringify(options)}`, () => new TextDecoder("utf-8", options).decode(bytes));
}
