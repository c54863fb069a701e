// Package parity has only tests. They run the same script on the embedded runtime and on Node, and compare what it saw.
//
// A script is a module in a folder of testdata, and the test TestParity/FOLDER/NAME. It imports what
// testdata/parity.js exports, and calls see for each thing that must be alike:
//
//	import { see, random } from "parity";
//	see("hex", () => Buffer.from(random.bytes(9)).toString("hex"));
//
// For what Node 20 lacks, a first line "// peer: deno" names another runtime. Such a line may also set a variable
// for both: "// env: TZ=Asia/Tokyo".
package parity
