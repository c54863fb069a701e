import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
export default strFromU8(unzipSync(zipSync({ "a.txt": strToU8("héllo") }))["a.txt"]);
