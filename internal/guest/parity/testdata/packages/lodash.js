import _ from "lodash";
export default [_.cloneDeep({ a: new Map([[1, 2]]), b: Uint8Array.of(1) }).b, _.template("<%- x %>")({ x: "<b>" }), _.groupBy([1.2, 1.5, 2], Math.floor), _.isNative(Math.max)];
