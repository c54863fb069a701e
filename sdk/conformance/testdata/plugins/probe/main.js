// A plugin that does what a case tells it to.
let count = 0;

export default {
  echo: (api, input) => input,
  context: (api) => api.context,
  count: () => ++count,
  call: (api, [method, ...args]) => api[method](...args),
  try: (api, [method, ...args]) => api[method](...args).catch((error) => [error.code, error.message]),
  log: (api) => api.logWarn("careful", { files: 3 }),
  fail() {
    throw new TypeError("a bug in the plugin");
  },
  crash: () => process.exit(3),
};
