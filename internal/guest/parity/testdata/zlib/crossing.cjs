// For TestZlibCrosses. With no context it compresses samples in many ways. Given another runtime's results, it names those
// that it can't restore.
const zlib = require("node:zlib");
const text = Buffer.from(Array.from({ length: 9000 }, (_, i) => (i * i) % 1009).join(" "));
const noise = Buffer.from(Array.from({ length: 3000 }, (_, i) => (Math.imul(i, i * 40503) >>> 11) ^ i));
const settings = [{}, { level: 0 }, { level: 1 }, { level: 9 }, { strategy: 2 }, { windowBits: 9 }, { dictionary: text.subarray(0, 900) },
  { dictionary: text, windowBits: 10 }];
const ways = [["gzip", "gunzip"], ["deflate", "inflate"], ["deflateRaw", "inflateRaw"]].flatMap((pair) => settings.map((each) => [...pair, each]));
ways.push(...[0, 5, 11].map((quality) => ["brotliCompress", "brotliDecompress", { params: { 1: quality } }]));
const cases = ways.flatMap((way) => [Buffer.alloc(0), text, noise].map((sample) => [...way, sample]));
if (!context) return cases.map(([pack, , options, sample]) => zlib[pack + "Sync"](sample, options).toString("base64"));
return cases.flatMap(([pack, unpack, options, sample], index) => {
  const restored = zlib[unpack + "Sync"](Buffer.from(context[index], "base64"), { ...options, chunkSize: 64, params: {} });
  return restored.equals(sample) ? [] : [pack + " " + index];
});
