import xml2js from "xml2js";
const parsed = await xml2js.parseStringPromise(Buffer.from('<order id="7"><line>é</line></order>'));
export default [parsed, new xml2js.Builder().buildObject(parsed)];
