// Sends $TOKEN in a query, a form and a JSON body, and prints the answers.
const url = "https://api.test/token/", fields = { key: process.env.TOKEN };
for (const [query, init] of [
  ["?" + new URLSearchParams(fields), {}],
  ["", { method: "POST", body: new URLSearchParams(fields) }],
  ["", { method: "POST", body: JSON.stringify(fields), headers: { "content-type": "application/json" } }],
]) console.log(await (await fetch(url + query, init)).text());
