// peer: deno
// Node 20 takes these encodings from ICU, whose tables and errors are not the standard's.
import { see, random } from "parity";

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);
const decode = (name, bytes) => new TextDecoder(name, { ignoreBOM: true }).decode(Uint8Array.from(bytes));

const single = [
  ..."ibm866 koi8-r koi8-u macintosh x-mac-cyrillic x-user-defined windows-874 iso-8859-8-i latin1 ascii".split(" "),
  ...[2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14, 15, 16].map((n) => `iso-8859-${n}`),
  ...range(1250, 1258).map((n) => `windows-${n}`),
];
for (const label of single) see(label, () => [new TextDecoder(label).encoding, decode(label, range(0, 255))]);

// Every pair of bytes, with a line feed after each.
const row = new Uint8Array(range(0x3a, 0xff).flatMap((trail) => [0, trail, 10]));
for (const name of ["big5", "euc-jp", "euc-kr", "gb18030", "shift_jis"]) {
  for (const lead of range(0x80, 0xff)) {
    see(`${name} ${lead.toString(16)}`, () => {
      for (let i = 0; i < row.length; i += 3) row[i] = lead;
      return new TextDecoder(name).decode(row).replaceAll("\n", "");
    });
  }
}
for (const lead of range(0xa1, 0xfe)) see(`euc-jp 8f ${lead}`, () => decode("euc-jp", range(0xa1, 0xfe).flatMap((trail) => [0x8f, lead, trail])));
for (const start of [[0x81, 0x30], [0x81, 0x35], [0x82, 0x35], [0x83, 0x36], [0x84, 0x31], [0x84, 0x32], [0x90, 0x30], [0xe3, 0x32], [0xfe, 0x39]]) {
  see(`gb18030 ${start}`, () => decode("gb18030", range(0x81, 0xfe).flatMap((third) => range(0x30, 0x39).flatMap((last) => [...start, third, last]))));
}

const ESCAPES = ["\x1b(B", "\x1b(J", "\x1b(I", "\x1b$B", "\x1b$@", "\x1b", "\x1b$", "\x1b(", "0!", "$\"", "\\", "~", "\n", "\x0e", "\x80"];
const bytesOf = {
  "iso-2022-jp": () => Array.from(random.pick(ESCAPES), (character) => character.charCodeAt(0)),
  "utf-8": () => random.pick([[0x61], [0xef, 0xbb, 0xbf], [0xf0, 0x9f, 0x98, 0x80], [0xf0, 0x9f], [0xe0, 0x80], [0xbf]]),
  "utf-16le": () => random.pick([[0x61, 0], [0xff, 0xfe], [0x3d, 0xd8], [0, 0xde], [0xd8]]),
  "utf-16be": () => random.pick([[0, 0x61], [0xfe, 0xff], [0xd8, 0x3d], [0xde, 0], [0xd8]]),
};
const anyByte = () => [random.pick([0x22, 0x31, 0x41, 0x80, 0x81, 0x8e, 0x8f, 0xa4, 0xb0, 0xe0, 0xfe, 0xff])];
for (const name of [...Object.keys(bytesOf), "big5", "euc-jp", "euc-kr", "gbk", "shift_jis", "windows-1253"]) {
  for (let i = 0; i < 60; i++) {
    const bytes = Uint8Array.from(Array.from({ length: 1 + random.below(6) }, bytesOf[name] ?? anyByte).flat());
    const [cut, options] = [random.below(bytes.length), { fatal: random.below(5) === 0, ignoreBOM: random.below(2) === 0 }];
    see(`${name} ${bytes} cut at ${cut} ${JSON.stringify(options)}`, () => {
      const decoder = new TextDecoder(name, options);
      try {
        return decoder.decode(bytes.subarray(0, cut), { stream: true }) + decoder.decode(bytes.subarray(cut));
      } catch (error) {
        return error.name;
      }
    });
  }
}
