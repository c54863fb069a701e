import { see, random } from "parity";
import buffer, { Buffer as Imported, isAscii, isUtf8, transcode } from "node:buffer";

const ENCODINGS = ["utf8", "UTF-8", "utf16le", "ucs-2", "latin1", "binary", "ascii", "base64", "base64url", "hex"];
const AWKWARD = [0, 0x41, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xd8, 0xdc, 0xe0, 0xe2, 0xed, 0xef, 0xf0, 0xf4, 0xf5, 0xff];
const awkward = (length) => Buffer.from(Array.from({ length }, () => random.pick(AWKWARD)));

for (let i = 0; i < 60; i++) {
  const bytes = i % 2 ? awkward(i % 13) : Buffer.from(random.bytes(i));
  see(`decode ${bytes.toString("hex")}`, () => [isUtf8(bytes), isAscii(bytes), ENCODINGS.map((name) => bytes.toString(name))]);
  const text = random.text(i % 17) + random.pick(["", "\0", "\ud83d", "\ude00x", "\ufeff"]);
  see(`encode ${JSON.stringify(text)}`, () => ENCODINGS.slice(0, 7).map((name) => [Buffer.from(text, name), Buffer.byteLength(text, name)]));
  const [room, offset] = [random.below(12), random.below(5)];
  see(`write ${JSON.stringify(text)} in ${room} at ${offset}`, () =>
    ENCODINGS.slice(0, 7).map((name) => {
      const target = Buffer.alloc(12, 1);
      return [target.write(text, offset, room, name), target];
    }),
  );
}
for (let i = 0; i < 300; i++) {
  const text = random.text(i % 19, i % 2 ? "ABCxyz019+/-_= \n!é" : "ABCDEFwxyz0189+/ =");
  see(`base64 ${JSON.stringify(text)}`, () => [Buffer.from(text, "base64"), Buffer.from(text, "base64url"), Buffer.byteLength(text, "base64")]);
}
for (let i = 0; i < 60; i++) {
  const text = random.text(i % 11, "0123456789abcdefABCDEF g");
  see(`hex ${text}`, () => [Buffer.from(text, "hex"), Buffer.byteLength(text, "hex"), Buffer.alloc(3).write(text, "hex")]);
}
const large = Buffer.alloc(30001, random.bytes(251));
for (const name of ENCODINGS) see(`large ${name}`, () => Buffer.from(large.toString(name, 1), name).subarray(-300));

for (const name of ["utf8", "ucs2", "latin1", "ascii", "base64", "base64url", "hex"]) {
  const bytes = Buffer.from("aé€b😀");
  for (const args of [[], [1], [1, 3], [3, 1], [0, 99], [-1], [99]]) see(`${name}Slice ${args}`, () => bytes[`${name}Slice`](...args));
  for (const args of [[], [1], [1, 2], [9]]) see(`${name}Write ${args}`, () => Buffer.alloc(5)[`${name}Write`]("abcd12", ...args));
}
for (const name of [undefined, null, "", "nope", "Hex", 5, "constructor"]) {
  see(`isEncoding ${name}`, () => Buffer.isEncoding(name));
  see(`from ${name}`, () => Buffer.from("61", name));
  see(`toString ${name}`, () => Buffer.from("61").toString(name));
  see(`byteLength ${name}`, () => Buffer.byteLength("é1", name));
  see(`write ${name}`, () => Buffer.alloc(4).write("61", 0, 4, name));
  see(`fill ${name}`, () => Buffer.alloc(4, "61", name));
}
for (const from of ["utf8", "utf16le", "latin1", "hex"]) {
  for (const to of ["utf8", "ucs2", "latin1", "ascii", "nope"]) see(`transcode ${from} ${to}`, () => transcode(Buffer.from("aé€😀", from), from, to));
}
see("transcode of what is not UTF-8", () => transcode(Buffer.of(0xff), "utf8", "utf16le"));
see("isUtf8 of a string", () => isUtf8("a"));
see("the module", () => [Imported === Buffer, buffer.Blob === Blob, buffer.File === File, buffer.atob("YQ"), buffer.SlowBuffer(2).length]);
