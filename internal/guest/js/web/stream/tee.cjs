// Two streams of one. The faster branch sets the pace, and the slower keeps what it has not yet read.
"use strict";

const { ByteSource } = require("./bytes.cjs");
const { ignore } = require("./parts.cjs");
const { Lease, Source } = require("./source.cjs");

/** @typedef {InstanceType<typeof Source>} Core */

/**
 * @param {Core} trunk
 * @returns {Core[]}
 */
function tee(trunk) {
  const lease = new Lease(trunk);
  /** @type {Map<Core, unknown>} The branches that were canceled, and why. */
  const reasons = new Map();
  /** @type {PromiseWithResolvers<unknown>} A branch's cancel settles when the trunk is done with. */
  const done = Promise.withResolvers();
  let reading = false;
  /** @type {Core | undefined} A branch that asked during a read. */
  let asking;

  /** @param {import("./source.cjs").ReadResult} result */
  function share(result) {
    asking = undefined;
    const open = branches.filter((branch) => branch.isOpen);
    // A byte stream takes a chunk's memory, so every branch but one needs a copy.
    const chunks = open.map((branch, i) => (i > 0 && !result.done && branch instanceof ByteSource ? result.value.slice() : result.value));
    open.forEach((branch, i) => {
      if (!result.done) branch.enqueue(chunks[i]);
      else if (branch instanceof ByteSource) branch.end();
      else branch.close();
    });
    if (result.done) done.resolve(undefined);
    reading = false;
    if (asking) pull(asking);
  }

  /** @param {Core} branch */
  function pull(branch) {
    if (reading) return void (asking ??= branch);
    reading = true;
    /** @type {PromiseWithResolvers<import("./source.cjs").ReadResult>} */
    const read = Promise.withResolvers();
    read.promise.then(share, ignore); // the lease tells of the trunk's failure
    const wanted = branch instanceof ByteSource ? branch.target?.room.length : undefined;
    if (wanted && trunk instanceof ByteSource) trunk.readInto(new Uint8Array(wanted), 1, read);
    else trunk.read(read);
  }

  const branches = [0, 1].map(() => {
    /** @type {import("./source.cjs").Hooks} */
    const hooks = {
      pull: () => pull(branch),
      cancel(reason) {
        reasons.set(branch, reason);
        if (reasons.size === 2) done.resolve(trunk.cancel(branches.map((each) => reasons.get(each))));
        return done.promise;
      },
    };
    /** @type {Core} */
    const branch = trunk instanceof ByteSource ? new ByteSource(hooks, 0) : new Source(hooks, { highWaterMark: 1 });
    return branch.start();
  });
  lease.closed.promise.catch((error) => {
    for (const branch of branches) branch.fail(error);
    done.resolve(undefined);
  });
  return branches;
}

module.exports = { tee };
