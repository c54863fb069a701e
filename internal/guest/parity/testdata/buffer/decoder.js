import { see, random } from "parity";
import { StringDecoder } from "node:string_decoder";

const AWKWARD = [0x41, 0x80, 0xa0, 0xbf, 0xc3, 0xd8, 0xdc, 0xe2, 0xed, 0xf0, 0xff];

function decode(encoding, bytes, sizes) {
  const decoder = new StringDecoder(encoding);
  let at = 0;
  return [...sizes.map((size) => decoder.write(bytes.subarray(at, (at += size)))), decoder.end(), decoder.end(bytes)];
}

for (const encoding of ["utf8", "utf16le", "base64", "base64url", "hex", "latin1", "ascii"]) {
  for (let i = 0; i < 25; i++) {
    const sizes = Array.from({ length: 6 }, () => random.below(5));
    const good = Buffer.from(random.text(6, "aé€😀"), encoding === "utf16le" ? encoding : "utf8");
    const bad = Buffer.from(Array.from({ length: 12 }, () => random.pick(AWKWARD)));
    // Which write gives a surrogate, or a replacement, is not promised.
    const join = (pieces) => (encoding === "utf16le" ? pieces.join("") : pieces);
    see(`${encoding} ${good.toString("hex")} ${sizes}`, () => join(decode(encoding, good, sizes)));
    see(`${encoding} ${bad.toString("hex")} ${sizes}`, () => decode(encoding, bad, sizes).join(""));
  }
}
for (const name of [undefined, null, "", "UTF-8", "ucs2", "binary", "nope"]) see(`named ${name}`, () => new StringDecoder(name).encoding);
for (const chunk of ["text", Uint16Array.of(0x6261), 1, null]) see(`a chunk of ${chunk}`, () => new StringDecoder().write(chunk));
see("what is awaited", () => {
  const decoder = new StringDecoder();
  decoder.write(Buffer.of(0xe2, 0x82));
  return [decoder.lastNeed, decoder.lastTotal, decoder.lastChar];
});
see("inherited in the old way", () => {
  function Decoder() {
    StringDecoder.call(this, "hex");
  }
  Decoder.prototype = StringDecoder.prototype;
  return new Decoder().end(Buffer.of(1));
});
