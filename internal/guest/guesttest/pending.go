package guesttest

import "github.com/hutch-sandbox/hutch/internal/guest/wire"

const nap = `const nap = () => new Promise((resolve) => setTimeout(resolve, 2)); `

// pending holds the scripts that give no value, and so run until their work is done.
var pending = []Case{
	{
		Name: "no value waits for timers, but not for those that repeat or are unref'd",
		Source: nap + `setInterval(() => {}, 1e6); setTimeout(() => {}, 1e6).unref(); AbortSignal.timeout(1e6); new Promise(() => {})
			async function main() { await nap(); setInterval(() => {}, 1).unref().ref(); await nap(); setImmediate(console.log, "done") } main()`,
		Stdout: "done\n",
	},
	{
		Name: "an error in pending work", Source: nap + `async function main() { await nap(); throw §new Error("late") } main()`,
		Kind: wire.KindRejection, Message: "late",
	},
	{
		Name: "a module with no value waits", usually: inTurn(0), Source: `setTimeout(() => { throw §new Error("late") }, 2); export {}`,
		Kind: wire.KindException, Message: "late",
	},
	{Name: "a function with no value waits", usually: inTurn(1), Source: `export default () => { setTimeout(console.log, 2, "a") }`, Stdout: "a\n"},
	{
		Name: "the first timer comes after the end", Only: onlyNative, Stdout: "set\n",
		Source: `(async () => { for (let i = 0; i < 50; i++) await i; setInterval(() => {}, 1e6); console.log("set") })()`,
	},
	{Name: "null is a value", usually: inTurn(2), Source: `setTimeout(() => {}, 1e6); return null`},
	{Name: "pending work exits well", Source: nap + `setTimeout(() => {}, 1e6); nap().then(() => process.exit(0))`},
	{Name: "pending work exits badly", usually: inTurn(0), Source: nap + `nap().then(() => process.exit(2))`, Kind: wire.KindExit, Message: "process.exit(2)"},
	{Name: "pending work sets an exit code", Source: nap + `nap().then(() => { process.exitCode = 3 })`, Kind: wire.KindExit, Message: "exitCode to 3"},
	{Name: "no value waits for I/O", Only: onlyNative, Source: `require("node:fs").readdir(".", () => console.log("read"))`, Stdout: "read\n"},
	{
		Name: "an unref'd timer settles nothing", usually: inTurn(1), Kind: wire.KindUnsettled,
		Source: `await new Promise((resolve) => setTimeout(resolve, 1e6).unref())`,
	},
}

// identified holds the errors that have a code or a status, or seem to.
var identified = []Case{
	{
		Name: "an error's code and status", Source: `throw Object.assign(new Error("no"), { code: "E_NO", status: 404 })`,
		Kind: wire.KindException, Code: "E_NO", Status: 404,
	},
	{
		Name: "a rejected object's code and status", usually: inTurn(0), Source: `Promise.reject({ code: 0, status: "failed", statusCode: 429 })`,
		Kind: wire.KindRejection, Code: "0", Status: 429,
	},
	{Name: "no status", Only: onlyEmbedded, Source: `throw { code: "c", status: 1e30, statusCode: 1.5 }`, Kind: wire.KindException, Code: "c"},
	{Name: "a code that throws", Only: onlyEmbedded, Source: `throw { message: "m!", get code() { throw 1 } }`, Kind: wire.KindException, Message: "m!"},
}

// reported holds the scripts that listen for errors that nothing caught.
var reported = []Case{
	{Name: "reportError", Only: onlyEmbedded, Source: `reportError(§new Error("told")); return 1`, Kind: wire.KindException, Message: "told"},
	{
		Name: "onerror handles an error", Only: onlyEmbedded, Stdout: "Uncaught Error: a a\n",
		Source: `onerror = (message, file, line, column, error) => (console.log(message, error.message), true)
			setTimeout(() => { throw new Error("a") })`,
	},
	{
		Name: "a listener that only looks", Only: onlyEmbedded, Kind: wire.KindRejection, Message: "7", Stdout: "7\n7\n",
		Source: `onunhandledrejection = (event) => console.log(event.reason); process.on("unhandledRejection", (n) => console.log(n)); Promise.reject(7)`,
	},
	{
		Name: "an error in onerror", Only: onlyEmbedded, Kind: wire.KindException, Message: "second",
		Source: `onerror = () => { throw new Error("second") }; setTimeout(() => { throw new Error("first") })`,
	},
}
