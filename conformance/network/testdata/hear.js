// Lists the interfaces, resolves a name with c-ares and prints what its server says.
const [host, port] = process.argv.slice(1);
require("dns")
  .promises.resolve4(host)
  .then(([address]) => require("net").connect(port, address).toArray())
  .then((heard) => console.log(Object.keys(require("os").networkInterfaces()).join(), heard.join("")));
