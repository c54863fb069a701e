// What the scripts in the folders here import as "parity".

const seen = [];
let queue = Promise.resolve();

// Gives a value as JSON can hold it, and keeps what JSON would lose.
function plain(value) {
  if (value === undefined || typeof value === "symbol" || typeof value === "function") return `<${typeof value}>`;
  if (typeof value === "bigint") return `<${value}n>`;
  if (typeof value === "number") return Object.is(value, -0) ? "<-0>" : Number.isFinite(value) ? value : `<${value}>`;
  if (typeof value === "string") return value.isWellFormed() ? value : `<${JSON.stringify(value)}>`;
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Error) return { error: value.name, code: plain(value.code) };
  if (value instanceof Date) return `<Date ${value.getTime()}>`;
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) {
    const bytes = new Uint8Array(value.buffer ?? value, value.byteOffset, value.byteLength);
    return `<${value.constructor.name} ${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}>`;
  }
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) return Array.from(value, plain);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, plain(member)]));
}

// Records what a function gives, or the name and the code of what it throws. Functions run in turn, and are awaited.
export function see(label, observe) {
  queue = queue.then(async () => {
    try {
      seen.push({ label, value: JSON.stringify(plain(await observe())) });
    } catch (error) {
      seen.push({ label, value: JSON.stringify({ threw: plain(error) }), message: `${error?.message}` });
    }
  });
}

let state = 0x9e3779b9;

// The same values in every run, on every runtime.
export const random = {
  below(limit) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % limit;
  },
  pick: (list) => list[random.below(list.length)],
  bytes: (length) => Uint8Array.from({ length }, () => random.below(256)),
  text: (length, alphabet = "abcXYZ019 -_./%+&=éß€日本😀") => Array.from({ length }, () => random.pick([...alphabet])).join(""),
};

export default () => queue.then(() => seen);
