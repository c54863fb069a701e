import assert from "node:assert/strict";
import { test } from "node:test";
import { create, setting } from "./harness.mjs";

test("a matplotlib chart is a PNG, a pandas table is HTML and data, and IPython is used", async (t) => {
  const sandbox = await create(t, { envs: { PATH: `${setting("PYTHON_BIN")}:/usr/bin:/bin` } });
  const chart = await sandbox.runCode("import matplotlib.pyplot as plt\nplt.plot([1, 4, 9])\nplt.show()");
  assert.equal(chart.error, undefined);
  assert.deepEqual(chart.results.map(({ png }) => Buffer.from(png ?? "", "base64").toString("latin1", 1, 4)), ["PNG"]);
  assert.equal(chart.results[0].chart, undefined);

  const [table] = (await sandbox.runCode("import pandas\npandas.DataFrame({'n': [1, 2], 'name': ['one', 'two']})")).results;
  assert.match(table.html ?? "", /<td>two<\/td>/);
  assert.deepEqual(table.data, { n: [1, 2], name: ["one", "two"] });
  assert.equal((await sandbox.runCode("!echo from IPython")).logs.stdout.join("").trim(), "from IPython");
});
