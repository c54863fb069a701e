import ms from "ms";
export default [ms("2.5 hours"), ms(93e6, { long: true })];
