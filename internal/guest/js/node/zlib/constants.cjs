// zlib.constants and zlib.codes. The numbers are those of zlib's and Brotli's headers.
"use strict";

/** @type {Record<string, number>} */
const constants = Object.create(null);

/** @type {(prefix: string, names: string, first?: number) => void} */
function count(prefix, names, first = 0) {
  for (const name of names.split(" ")) constants[prefix + name] = first++;
}

count("Z_", "VERSION_ERROR BUF_ERROR MEM_ERROR DATA_ERROR STREAM_ERROR ERRNO OK STREAM_END NEED_DICT", -6);
const codes = Object.fromEntries(Object.entries(constants).flatMap(([name, value]) => [[name, value], [value, name]]));

count("Z_", "NO_FLUSH PARTIAL_FLUSH SYNC_FLUSH FULL_FLUSH FINISH BLOCK");
count("Z_", "DEFAULT_COMPRESSION NO_COMPRESSION BEST_SPEED", -1);
count("Z_", "DEFAULT_STRATEGY FILTERED HUFFMAN_ONLY RLE FIXED");
count("", "DEFLATE INFLATE GZIP GUNZIP DEFLATERAW INFLATERAW UNZIP BROTLI_DECODE BROTLI_ENCODE", 1);
count("BROTLI_OPERATION_", "PROCESS FLUSH FINISH EMIT_METADATA");
count("BROTLI_MODE_", "GENERIC TEXT FONT");
count("BROTLI_PARAM_", "MODE QUALITY LGWIN LGBLOCK DISABLE_LITERAL_CONTEXT_MODELING SIZE_HINT LARGE_WINDOW NPOSTFIX NDIRECT");
count("BROTLI_DECODER_PARAM_", "DISABLE_RING_BUFFER_REALLOCATION LARGE_WINDOW");

for (const [pattern, least, usual, most] of /** @type {[string, number, number, number][]} */ ([
  ["Z_*_WINDOWBITS", 8, 15, 15],
  ["Z_*_CHUNK", 64, 16384, Infinity],
  ["Z_*_MEMLEVEL", 1, 8, 9],
  ["Z_*_LEVEL", -1, -1, 9],
  ["BROTLI_*_QUALITY", 0, 11, 11],
])) {
  for (const [word, value] of Object.entries({ MIN: least, DEFAULT: usual, MAX: most })) constants[pattern.replace("*", word)] = value;
}

Object.assign(constants, {
  Z_BEST_COMPRESSION: 9,
  BROTLI_DEFAULT_MODE: 0,
  BROTLI_DEFAULT_WINDOW: 22,
  BROTLI_MIN_WINDOW_BITS: 10,
  BROTLI_MAX_WINDOW_BITS: 24,
  BROTLI_LARGE_MAX_WINDOW_BITS: 30,
  BROTLI_MIN_INPUT_BLOCK_BITS: 16,
  BROTLI_MAX_INPUT_BLOCK_BITS: 24,
});

module.exports = { codes: Object.freeze(codes), constants: Object.freeze(constants) };
