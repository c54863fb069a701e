package guesttest

import "github.com/hutch-sandbox/hutch/internal/guest/wire"

var packages = map[string]string{
	"packages/node_modules/common/package.json": `{"name":"common","main":"lib/main.js"}`,
	"packages/node_modules/common/lib/main.js":  `module.exports = (n) => n * require("./k.json").k; module.exports.fail = () => { throw new Error("inside") }`,
	"packages/node_modules/common/lib/k.json":   `{"k":2}`,

	"packages/node_modules/@acme/modern/package.json": `{"name":"@acme/modern","type":"module","exports":{".":"./main.js","./sub":"./sub.js"}}`,
	"packages/node_modules/@acme/modern/main.js":      `import twice from "common"; export const four = twice(2); export default await Promise.resolve("modern")`,
	"packages/node_modules/@acme/modern/sub.js":       `export const mode = () => process.env.NODE_ENV`,

	"packages/node_modules/babel/index.js":        `Object.defineProperty(exports, "__esModule", { value: true }); exports.default = "d"; exports["na" + "med"] = "n"`,
	"packages/node_modules/optional/index.js":     `try { require("absent") } catch { exports.fellBack = true }`,
	"packages/node_modules/portable/package.json": `{"browser":{"./a.js":false,"./b.js":false,"files":false,"fs":false}}`,
	"packages/node_modules/portable/index.js":     `module.exports = [require("./a"), require("./b.js"), require("files"), require("fs")]`,
	"packages/node_modules/portable/a.js":         `require("net")`,
	"packages/node_modules/portable/b.js":         "require('net')\n//# sourceMappingURL=b.js.map",
	"packages/node_modules/files/index.js":        `module.exports = require("fs").readFileSync(__dirname + "/data.txt", "utf8")`,
	"packages/node_modules/files/data.txt":        `beside`,
}

var imports = []Case{
	{
		Name: "neighbours", File: "src/main.ts", Value: `[1,2,3,4,"five"]`,
		Source: `import { a } from "./a.js"; import b from "./b"; import c from "../c.json" with { type: "json" }
			import d from "./d.cjs"; import e from "./e.txt"; export default [a, b, c.c, d, e]`,
		Files: map[string]string{
			"src/a.ts": `export const a: number = 1`, "src/b.js": `export default await 2`, "c.json": `{"c":3}`,
			"src/d.cjs": `module.exports = 4`, "src/e.txt": `five`,
		},
	},
	{
		Name: "a body imports", Source: `return [(await import("./a.ts")).default, require("./b.js")]`, Value: `[1,2]`,
		Files: map[string]string{"a.ts": `export default 1 as number`, "b.js": `module.exports = 2`},
	},
	{
		Name: "computed import", Value: `[7,true]`,
		Source: `const { load } = await import("./lib/load.js"); return [(await load("x")).n, await load("x") === await load("x")]`,
		Files: map[string]string{
			"lib/load.js":   "export const load = async (name) => import(`./${await name}.ts`)",
			"lib/x.ts":      `export const n: number = 7`,
			"lib/broken.ts": `this is never read`,
		},
	},
	{
		Name: "import.meta", Source: `import dir from "./lib/a.js"; export default [import.meta.filename, dir]`,
		Files: map[string]string{"lib/a.js": `export default import.meta.dirname`}, Value: `["$DIR/script","$DIR/lib"]`,
	},
	{
		Name: "a neighbour imports the script", File: "main.js", Value: `1`,
		Source: `import { get } from "./a.js"; export const n = 1; export default get`,
		Files:  map[string]string{"a.js": `import { n } from "./main.js"; export const get = () => n`, "main.js": `stale`},
	},
	{
		Name: "a neighbour throws", Source: "import f from './a b.ts'\nexport default () => f()", Kind: wire.KindException,
		Files: map[string]string{"a b.ts": "type T = 1\nexport default function f(): T { throw §new Error('x') }\n" +
			"//# sourceMappingURL=data:application/json,{\"version\":3,\"sources\":[\"z\"],\"mappings\":\";AAAA\"}"},
		Stack: []string{"at f ($DIR/a b.ts:2:40)", "script:2:22"},
	},
	{Name: "a neighbour doesn't parse", Source: `import "./a.js"`, Files: map[string]string{"a.js": "\nlet §1"}, Kind: wire.KindSyntax},
	{Name: "a neighbour lacks the name", Source: `import { §b } from "./a.js"; b()`, Files: map[string]string{"a.js": "export {}"}, Kind: wire.KindImport},
	{Name: "a neighbour is not code", Source: `import §"./a.css"`, Files: map[string]string{"a.css": ""}, Kind: wire.KindImport, Message: "not JavaScript"},
	{Name: "a neighbour is missing", Source: `import §"./lib/a.js"`, Kind: wire.KindImport, Message: "files.read: $DIR/lib"},
	{Name: "a computed import is missing", Source: `const a = "./a.js"; await import(a)`, Kind: wire.KindImport, Message: "files.read: $DIR"},
	{Name: "a missing import can be caught", Source: `return import("./a.js").catch(() => "caught")`, Value: `"caught"`},
	{
		Name: "helper module", Source: `import { defineCheck } from "@acme/sdk"; export default defineCheck((c) => c)`,
		Modules: map[string]string{"@acme/sdk": `export const defineCheck = (f: Function) => (c: unknown) => ({ ok: f(c) })`},
		Context: `true`, Value: `{"ok":true}`,
	},
	{
		Name: "a helper throws", Source: `import { f } from "sdk"; §f()`, Kind: wire.KindException,
		Modules: map[string]string{"sdk": `export function f() { throw new Error("x") }`}, Stack: []string{"at f (sdk:1:29)"},
	},
	{
		Name: "packages", Files: packages, Env: map[string]string{"NODE_ENV": "mine"}, Value: `[2,"modern",4,"mine","d","n",true]`,
		Source: `import twice from "common"; import modern, { four } from "@acme/modern"; import * as sub from "@acme/modern/sub"
			import d, { named } from "babel"; import { fellBack } from "optional"
			export default [twice(1), modern, four, sub.mode(), d, named, fellBack]`,
	},
	{Name: "packages in a body", Files: packages, Source: `return require("common")((await import("@acme/modern")).four)`, Value: `8`},
	{
		Name: "a package throws", Files: packages, Source: `import c from "common"; c.§fail()`, Kind: wire.KindException,
		Stack: []string{"node_modules/common/lib/main.js:1:"},
	},
	{Name: "a package is missing", Source: `import §"absent"`, Kind: wire.KindImport, Message: "Packages: DIR"},
	{Name: "a package is not among them", Files: packages, Source: `import §"absent"`, Kind: wire.KindImport, Message: "$DIR/packages/node_modules"},
	{Name: "nothing is installed", Source: `import §"npm:absent"`, Kind: wire.KindImport, Message: "nothing is fetched"},
	{
		Name: "Node's modules", Only: onlyNative, Files: packages, Value: `["a/b","b","beside"]`,
		Source: `import path, { basename } from "node:path"; import text from "files"; export default [path.join("a", "b"), basename("a/b"), text]`,
	},
	{Name: "what a package leaves out of browsers", Only: onlyEmbedded, Files: packages, Source: `return require("portable")`, Value: `[{},{},{},{}]`},
	{Name: "no Node modules", Only: onlyEmbedded, Source: `import §"node:fs"`, Kind: wire.KindImport, Message: "Runtime: node"},
	{Name: "a package needs Node", Only: onlyEmbedded, Files: packages, Source: `import "files"`, Kind: wire.KindImport, Message: "Runtime: node"},
}
