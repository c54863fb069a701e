import qs from "qs";
export default [qs.parse("a[b][]=1&a[b][]=%C3%A9"), qs.stringify({ filter: { tags: ["x y"], since: new Date(0) } })];
