// Loads the installed package in both ways, and says whether they are one.
const required = require("hutch-sandbox");

import("hutch-sandbox").then(async (imported) => {
  const names = Object.keys(required);
  const same = names.length > 0 && names.every((name) => imported[name] === required[name]);
  const h = await imported.open();
  console.log(String(same), await h.render("{{ 1 }}"));
});
