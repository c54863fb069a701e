import { decode, encode } from "@msgpack/msgpack";
const packed = encode({ text: "é".repeat(300), when: new Date(1e12), n: 2 ** 40 });
export default [packed, decode(packed)];
