import { once } from "node:events";
import { Readable, Transform } from "node:stream";
import { buffer } from "node:stream/consumers";
import zlib from "node:zlib";
import { see, random } from "parity";

const text = Buffer.from(random.text(500).repeat(100));
const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
const flush = (stream, ...kind) => new Promise((resolve) => stream.flush(...kind, resolve));

function pieces(bytes, most) {
  const all = [];
  for (let at = 0; at < bytes.length; at += all.at(-1).length) all.push(bytes.subarray(at, at + 1 + random.below(most)));
  return all;
}

for (const [pack, unpack] of [["Gzip", "Gunzip"], ["Gzip", "Unzip"], ["Deflate", "Inflate"], ["DeflateRaw", "InflateRaw"], ["BrotliCompress", "BrotliDecompress"]]) {
  const name = `${pack}, ${unpack}`;
  const make = (options) => [zlib[`create${pack}`]({ params: { 1: 4 }, ...options }), new zlib[unpack]()];
  const packed = () => buffer(make()[0].end(text));
  see(`${name}: in pieces`, async () => {
    const [encoder, decoder] = make();
    const bytes = await buffer(Readable.from(pieces(text, 9000)).pipe(encoder));
    const restored = await buffer(Readable.from(pieces(bytes, 9)).pipe(decoder));
    return [restored.equals(text), encoder.bytesWritten, decoder.bytesWritten === bytes.length, decoder instanceof Transform];
  });
  see(`${name}: flushed`, async () => {
    const [encoder, decoder] = make();
    const seen = [];
    encoder.pipe(decoder);
    for (const word of ["one", "two"]) {
      encoder.write(word);
      seen.push((await Promise.all([once(decoder, "data"), flush(encoder)]))[0][0]);
    }
    return seen;
  });
  for (const [what, change] of Object.entries({ whole: (b) => b, cut: (b) => b.subarray(0, 30), padded: (b) => Buffer.concat([b, Buffer.alloc(9)]), twice: (b) => Buffer.concat([b, b]), empty: () => "" })) {
    see(`${name}: ${what}`, async () => {
      const decoder = make()[1];
      const events = [];
      let length = 0;
      for (const event of ["end", "error", "close"]) decoder.on(event, (error) => events.push(error ?? event));
      decoder.on("data", (chunk) => (length += chunk.length)).end(change(await packed()));
      await new Promise((resolve) => decoder.on("close", resolve));
      return [events, what === "cut" || length];
    });
  }
}

see("output waits to be read", async () => {
  const decoder = zlib.createGunzip().end(zlib.gzipSync(Buffer.alloc(4 << 20)));
  await pause();
  const held = decoder.readableLength;
  let [largest, total] = [0, 0];
  for await (const { length } of decoder) [largest, total] = [Math.max(largest, length), total + length];
  return [held <= 65536, largest <= 65536, total];
});
see("params, and a full flush", async () => {
  const encoder = zlib.createDeflateRaw();
  const chunks = [];
  encoder.on("data", (chunk) => chunks.push(chunk)).write(text);
  await flush(encoder, zlib.constants.Z_FULL_FLUSH);
  const first = chunks.length;
  await new Promise((resolve) => encoder.params(0, 0, resolve));
  await once(encoder.end(text), "end");
  const rest = Buffer.concat(chunks.slice(first));
  return [rest.length > text.length, zlib.inflateRawSync(rest).equals(text), zlib.inflateRawSync(Buffer.concat(chunks)).length];
});
see("reset and close", async () => {
  const decoder = zlib.Inflate();
  await new Promise((resolve) => decoder.write(zlib.deflateSync("a").subarray(0, 3), resolve));
  decoder.reset();
  const closed = zlib.createGzip();
  await new Promise((resolve) => closed.close(resolve));
  return [await buffer(decoder.end(zlib.deflateSync("b"))), closed.destroyed];
});

const through = (chunks, ...streams) => buffer(streams.reduce((from, to) => from.pipeThrough(to), ReadableStream.from(chunks)));
for (const [format, restore] of [["gzip", zlib.gunzipSync], ["deflate", zlib.inflateSync], ["deflate-raw", zlib.inflateRawSync]]) {
  see(`web ${format}`, async () => {
    const bytes = await through(pieces(text, 9000), new CompressionStream(format));
    return [restore(bytes).equals(text), (await through(pieces(bytes, 20), new DecompressionStream(format))).equals(text)];
  });
  see(`web ${format}: nothing`, () => through([], new CompressionStream(format), new DecompressionStream(format)));
  // Node 20 gives an Error here, and later versions the TypeError of the standard.
  see(`web ${format}: junk`, () => through([Buffer.from("not compressed")], new DecompressionStream(format)).catch((error) => error.code));
  see(`web ${format}: cut`, async () => through([(await through([text], new CompressionStream(format))).subarray(0, 30)], new DecompressionStream(format)).catch((error) => error.code));
}
see("web: written before it is read", async () => {
  const { readable, writable } = new CompressionStream("gzip");
  const writer = writable.getWriter();
  await writer.write(Buffer.from("a"));
  await writer.close();
  return zlib.gunzipSync(await buffer(readable));
});
see("web: canceled", async () => {
  const { readable, writable } = new DecompressionStream("gzip");
  const written = writable.getWriter().write(zlib.gzipSync(Buffer.alloc(4 << 20))).catch(() => {});
  const reader = readable.getReader();
  const { value } = await reader.read();
  return [value.constructor.name, await reader.cancel(), void written];
});
for (const format of [undefined, "zip", "toString"]) see(`web format ${format}`, () => void new CompressionStream(format));
see("web tag", () => `${new DecompressionStream("gzip")}`);
