//go:build linux

package interpreter

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestPython(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	r := newRig(t, Config{}).withoutIPython()
	r.write("json.py", "raise SystemExit('the directory shadowed a module of the kernel')")
	pythonCells(r)
}

// pythonCells must run alike with IPython and without.
func pythonCells(r *rig) {
	r.t.Helper()
	r.write("mine.py", "answer = 42")
	r.cells("python",
		"x = 1", "",
		"x += 1\nx", "<main 2>",
		"_ + 1", "<main 3>",
		"x;", "",
		"", "",
		"'it\\'s'", "<main it's>",
		"{'a': [1, None]}", `<main {'a': [1, None]} "json":{"a":[1,null]}>`,
		"[float('nan')]", "<main [nan]>",
		"import mine\nmine.answer", "<main 42>",
		"import os, sys\nprint('é')\nprint('b', file=sys.stderr)\nos.system('echo c')\nprint('d', end='')", "é\n<err b\n>c\nd",
		"os.system('echo child >&2');", "<err child\n>",
		"import ctypes\nctypes.CDLL(None).printf(b'from C');", "from C",
		"os.write(1, b'\\xff\\x00{\"type\":\"end_of_execution\"}\\n\\xff');", "\uFFFD\x00{\"type\":\"end_of_execution\"}\n\uFFFD",
		"def f():\n    1 / 0\nf()", "<ZeroDivisionError: division by zero|Traceback (most recent call last):\n  File \"<cell 14>\", line 3, in <module>\n    f()\n…  File \"<cell 14>\", line 2, in f\n    1 / 0\n…ZeroDivisionError: division by zero>",
		"1 +", "<SyntaxError: …|  File \"<cell 15>\", line 1\n    1 +\n…>",
		"input()", "<EOFError: …>",
		"os.system('cat')", "<main 0>",
		"sys.exit(3)", "<SystemExit: 3|…>",
		"import asyncio\ny = await asyncio.sleep(0, 5)\nawait asyncio.sleep(0, y + x)", "<main 7>",
		"await asyncio.sleep(0)\nraise KeyError(1)", "<KeyError: 1|Traceback (most recent call last):\n  File \"<cell 20>\", line 2, in <module>\n    raise KeyError(1)\nKeyError: 1>",
		"asyncio.run(asyncio.sleep(0, 6))", "<main 6>",
		`class Rich:
    def __repr__(self): return 'rich'
    def _repr_html_(self): return '<b>'
    def _repr_markdown_(self): return '*'
    def _repr_latex_(self): return '$'
    def _repr_svg_(self): return '<svg>'
    def _repr_png_(self): return b'png'
    def _repr_json_(self): return {'k': 1}
Rich()`, `<main rich "html":"<b>","markdown":"*","latex":"$","svg":"<svg>","png":"cG5n","json":{"k":1}>`,
		"print('a'); display(1); print('b'); 2", "a\n<shown 1>b\n<main 2>",
		"import pickle\ntype(pickle.loads(pickle.dumps(Rich()))).__name__", "<main Rich>",
		"if pid := os.fork():\n    os.waitpid(pid, 0)\nprint('twice')", "twice\ntwice\n",
		"'a' * (9 << 20)", "<ResultTooLarge: …>",
		"os.dup2(os.open(os.devnull, os.O_WRONLY), 1)\nprint('lost')\nx", "<main 2>",
	)
}

func TestJavaScript(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	r := newRig(t, Config{})
	r.write("node_modules/old/index.js", "exports.n = 1")
	r.write("node_modules/new/package.json", `{"type": "module", "exports": "./index.js"}`)
	r.write("node_modules/new/index.js", "export default 2; export const m = 3")
	r.cells("javascript",
		"const x = 1", "",
		"const x = 2; x", "<main 2>",
		"let x = await Promise.resolve(3); x", "<main 3>",
		"class A {}; function f() { return x }", "",
		"class A { b = f() }; new A", "<main A { b: 3 }>",
		"{a: [1n]}", "<main { a: [ 1n ] }>",
		"[1, 'a']", `<main [ 1, 'a' ] "json":[1,"a"]>`,
		"null", "<main null>",
		"-0", "<main -0>",
		"(async () => { await new Promise(r => setTimeout(r, 1)); return 'later' })()", "<main later>",
		"console.log('é'); console.error('b'); process.stdout.write('c'); 1", "é\n<err b\n>c<main 1>",
		"void require('child_process').execSync('echo child; cat', {stdio: 'inherit'})", "child\n",
		"require('fs').readFileSync(0, 'utf8').length", "<main 0>",
		"function g() {\n  throw new RangeError('no')\n}\ng()", "<RangeError: no|RangeError: no\n    at g (cell-14:2:9)\n    at cell-14:4:1>",
		"1 +* 2", "<SyntaxError: …cell-15:1:4>",
		"await 1; throw 'text'", "<Error: text|Uncaught text>",
		"require('old').n", "<main 1>",
		"import two, {\n m as three } from 'new'\nimport * as path from \"node:path\"; import 'old'\nexport const sum = two + three", "",
		"path.join('a', `${sum}`)", "<main a/5>",
		"(await import('new')).m", "<main 3>",
		"`\nimport a from 'b'\nconst c import(d)` // const e", "<main import a from 'b'\nconst c import(d)>",
		"({ import(a) { return a } }).import(4)", "<main 4>",
		"{ const inner = 1; inner = 2 }", "<TypeError: …>",
		"Promise.reject(new Error('stray')); await new Promise(r => setTimeout(r, 1)); x", "<err Error: stray…><main 3>",
		"'a'.repeat(9 << 20)", "<ResultTooLarge: …>",
	)
}

func TestTypeScript(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	r := newRig(t, Config{})
	r.cells("typescript",
		"import { join } from 'node:path'\nimport type { Stats } from 'node:fs'\nenum Colour { Red, Green }\nconst n: number = 1", "",
		"const n = await Promise.resolve<number>(2); join(Colour[1], `${n}`)", "<main Green/2>",
		"interface I {\n  a: string\n}\n\nthrow new Error('here' as string)", "<Error: here|Error: here\n    at cell-3:5:7>",
		"\nlet a: = 1", "<SyntaxError: Unexpected \"=\"|…cell:2:8>",
		"'alone'", "<main alone>",
	)
}

// In the agent's own process, this overflow of the stack would be fatal.
func TestSourceThatCrashesTheCompilerCostsOnlyItsCell(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	newRig(t, Config{}).cells("typescript",
		"let kept: number = 1", "",
		strings.Repeat("[", MaxCode), "<KernelError: the TypeScript compiler stopped…>",
		"kept", "<main 1>",
	)
}

func TestBash(t *testing.T) {
	t.Parallel()
	newRig(t, Config{}).cells("bash",
		"x=1; declare -a list=(a b); f() { echo \"$x ${list[1]}\"; }; mkdir sub; cd sub", "",
		"f; basename \"$PWD\"", "1 b\nsub\n",
		"echo é >&2", "<err é\n>",
		"printf unended", "unended",
		"cat; read -r line", "<ExitStatus: 1|the last command exited with code 1>",
		"\nno-such-program", "…",
		"if", "…<ExitStatus: 2|…",
		"break", "",
		"cat <<END\n$x\nEND", "1\n",
		"set -euo pipefail; g() { false; echo not; }; for i in 1 2; do g; done; echo not", "<ExitStatus: 1|…>",
		"(exit 4); echo not", "<ExitStatus: 4|…>",
		"false || echo fine; set +euo pipefail; false; echo on", "fine\non\n",
		"set -x", "…",
		"{ set +x; } 2>/dev/null; f", "1 b\n",
		"exec >/dev/null; PATH=; echo lost", "",
		"echo $x >&2", "<err 1\n>",
	)
}

// The name keeps it out of the passes of CI that have no stock programs.
func TestStockPrograms(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("the short form needs no stock programs")
	}
	bin := cmp.Or(os.Getenv("HUTCH_TEST_NOTEBOOK"), "/opt/hutch-ci/programs/python/bin")
	if _, err := os.Stat(bin + "/ipython"); err != nil {
		testenv.Lacks(t, "a Python with IPython, matplotlib and pandas; run .ci/install-programs, or set HUTCH_TEST_NOTEBOOK to the folder of one")
	}
	const png = `"png":"iVBORw0KGgo…"`
	science := []string{
		"import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\nprint('after')", "…<shown <Figure size 640x480 with 1 Axes> " + png + ">after\n",
		"plt.plot([1, 2]);", "<shown <Figure size 640x480 with 1 Axes> " + png + ">",
		"figure, _ = plt.subplots()\nfigure", "<main <Figure size 640x480 with 1 Axes> " + png + ">",
		"plt.get_fignums()", `<main [] "json":[]>`,
		"import pandas as pd\npd.DataFrame({'a': [1, 2], 'b': [0.5, None], 'c': pd.to_datetime(['2020-01-02', None])})",
		`<main a …"html":"…<table…","data":{"a":[1,2],"b":[0.5,null],"c":["2020-01-02 00:00:00",null]}>`,
		"from PIL import Image\nImage.new('RGB', (2, 2))", "<main <PIL.Image.Image …" + png + "…>",
	}
	t.Run("without IPython", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, Config{}).withoutIPython()
		r.bin = bin
		r.cells("python", science...)
	})
	t.Run("with IPython", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, Config{})
		r.bin = bin
		r.cells("python", science...)
		r.cells("python",
			"name = 'there'\n!echo hello {name}", "hello there\n",
			"lines = !echo a\nlines[0]", "<main a>",
			"%matplotlib inline", "",
			"%time 1 + 1", "CPU times…<main 2>",
			"%%capture kept\nprint('quiet')", "",
			"kept.stdout", "<main quiet>",
			"from IPython.display import HTML, display\ndisplay(HTML('<i>'))", `<shown <IPython.core.display.HTML object> "html":"<i>">`,
			"plt.plot([1])\ndisplay(plt.gcf())", "<shown <Figure …"+png+">",
			"len?", "<shown Signature: len…>",
			"%nothing", "<UsageError: …>",
		)
		_, err := call(r, Restart, Selector{"default-python"})
		testenv.Check(t, err)
		pythonCells(r)
	})
}
