// Compressed bytes may differ from Node's. TestZlibCrosses has each runtime read the other's.
import zlib from "node:zlib";
import { see, random } from "parity";

const { constants } = zlib;
const text = Buffer.from(random.text(300).repeat(20));
const noise = Buffer.from(random.bytes(3000));
const pairs = [["gzip", "gunzip"], ["gzip", "unzip"], ["deflate", "inflate"], ["deflate", "unzip"], ["deflateRaw", "inflateRaw"], ["brotliCompress", "brotliDecompress"]];
const call = (name, ...args) => new Promise((resolve, reject) => zlib[name](...args, (error, result) => (error ? reject(error) : resolve(result))));
const failure = (work) => {
  try {
    return work();
  } catch (error) {
    return [error, error.code.startsWith("Z_") && error.errno];
  }
};

for (const [pack, unpack] of pairs) {
  const [squeeze, restore] = [zlib[`${pack}Sync`], zlib[`${unpack}Sync`]];
  const packed = squeeze(text);
  const name = `${pack}, ${unpack}`;
  see(`${name}: kinds of input`, () => ["", "é", new Uint16Array([1, 2]), new DataView(new ArrayBuffer(4), 1), new ArrayBuffer(2)].map((data) => restore(squeeze(data))));
  see(`${name}: callbacks`, async () => (await call(unpack, await call(pack, noise), {})).equals(noise));
  see(`${name}: smaller`, () => packed.length < text.length / 4);
  see(`${name}: nothing`, () => failure(() => restore("")));
  see(`${name}: cut`, () => [1, 5, packed.length >> 1, packed.length - 1].map((length) => failure(() => restore(packed.subarray(0, length)))));
  see(`${name}: cut, by callback`, () => call(unpack, packed.subarray(0, 20)));
  see(`${name}: cut, and allowed`, () => {
    const finishFlush = pack === "brotliCompress" ? constants.BROTLI_OPERATION_FLUSH : constants.Z_SYNC_FLUSH;
    const part = restore(packed.subarray(0, -8), { finishFlush });
    return [part.length > 0, part.equals(text.subarray(0, part.length)), restore("", { finishFlush })];
  });
  for (const tail of [[0], [0, 0, 7], [7], [7, 7, 7], [0x1f, 0x8b], packed]) {
    see(`${name}: followed by ${tail === packed ? "itself" : tail}`, () => failure(() => restore(Buffer.concat([packed, Buffer.from(tail)])).length));
  }
  see(`${name}: maxOutputLength`, () => [text.length, text.length - 1].map((maxOutputLength) => failure(() => restore(packed, { maxOutputLength }).length)));
  see(`${name}: info`, () => {
    const { buffer, engine } = restore(packed, { info: true });
    return [buffer.length, engine.bytesWritten === packed.length, engine.constructor.name];
  });
  for (const bad of [undefined, null, 1, {}]) see(`${name}: input ${bad}`, () => squeeze(bad));
  see(`${name}: no callback`, () => zlib[pack]("a"));
  if (pack === "brotliCompress") continue;

  see(`${name}: junk`, () => ["hi", "not compressed at all", "\xff\xff\xff"].map((junk) => failure(() => restore(Buffer.from(junk, "latin1")))));
  see(`${name}: wrong sum`, () => pack === "deflateRaw" || failure(() => restore(packed.map((byte, at) => (at === packed.length - 1 ? byte ^ 1 : byte)))));
  see(`${name}: levels`, () => [-1, 0, 1, 6, 9].map((level) => restore(squeeze(text, { level })).equals(text)));
  see(`${name}: dictionary`, () => {
    const short = squeeze(noise, { dictionary: noise });
    const tries = [noise, text, undefined].map((dictionary) => pack === "deflateRaw" && dictionary === text ? null : failure(() => restore(short, { dictionary }).equals(noise)));
    return [short.length < 100, tries];
  });
  const options = { level: [-2, 10, "1", NaN], windowBits: [0, 7, 8, 16, null], memLevel: [0, 10], strategy: [5, 2], chunkSize: [63], flush: [6], finishFlush: [-1], dictionary: ["a"], maxOutputLength: [0] };
  for (const [key, values] of Object.entries(options)) {
    for (const value of values) {
      see(`${name}: compressing with ${key} ${value}`, () => squeeze("a", { [key]: value }).length > 0);
      // Node refuses data that needs a larger window than it was told of. We read it.
      if (key !== "windowBits" || value !== 8) see(`${name}: restoring with ${key} ${value}`, () => restore(packed, { [key]: value }).length);
    }
  }
}

see("headers", () => [zlib.gzipSync("").subarray(0, 10), ...[-1, 0, 1, 5, 9].map((level) => zlib.deflateSync("", { level, windowBits: 12 }).subarray(0, 2))]);
see("junk for Brotli", () => zlib.brotliDecompressSync("not compressed at all"));
for (const params of [{ 1: 0 }, { 1: 5, 2: 10, 0: 1 }, { 99: 1 }, { x: 1 }, { 1: "5" }]) {
  see(`params ${JSON.stringify(params)}`, () => zlib.brotliDecompressSync(zlib.brotliCompressSync(text, { params })).equals(text));
}
see("crc32", () => [zlib.crc32(""), zlib.crc32("é"), zlib.crc32(noise, zlib.crc32(text))]);
for (const args of [[1], ["a", -1], ["a", "1"], [new ArrayBuffer(1)]]) see(`crc32 ${args}`, () => zlib.crc32(...args));
see("constants", () => Object.entries(constants).filter(([name]) => !/^(BROTLI_DECODER_(?!PARAM)|ZLIB_VERNUM)/.test(name)).sort());
see("codes", () => [Object.entries(zlib.codes).sort(), zlib.Z_SYNC_FLUSH]);
