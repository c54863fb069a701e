/* eslint-disable @typescript-eslint/ban-ts-comment -- only a comment of this form is copied into the declarations */
// Node's types, as far as ours name them. In a project without @types/node they are `any`, and no error.

/** @ts-ignore */
export type Readable = import("node:stream").Readable;
/** @ts-ignore */
export type Writable = import("node:stream").Writable;
/** @ts-ignore */
export type Duplex = import("node:stream").Duplex;
/** @ts-ignore */
export type Bytes = import("node:buffer").Buffer;
