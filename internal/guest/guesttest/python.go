package guesttest

import "github.com/hutch-sandbox/hutch/internal/guest/wire"

// The columns here need Python 3.11 or later.
var python = []Case{
	{Name: "main", Source: "def main(context):\n  return {'n': context['n'] * 2}", Context: `{"n":21}`, Value: `{"n":42}`},
	{Name: "main with no parameter", Source: "def main(): return context", Context: `1`, Value: `1`},
	{Name: "async main", Source: "import asyncio\nasync def main(c):\n  await asyncio.to_thread(int)\n  return await asyncio.sleep(0.001, 1)", Value: `1`},
	{Name: "no main", Source: "import sys; print('a'); print('é', file=sys.stderr)", Stdout: "a\n", Stderr: "é\n"},
	{Name: "main is called once", Source: "def main(c): print('x')\nif __name__ == '__main__': main(None)", Stdout: "x\n"},
	{Name: "it calls main", Source: "def main(c): return print('x') or c\nprint(main(1))\nresult = main(2)", Stdout: "x\n1\nx\n", Value: `2`},
	{Name: "it runs an async main", Source: "import asyncio\nasync def main(): return print('x') or 1\nasyncio.run(main())", Stdout: "x\n", Value: `1`},
	{Name: "it forgets to await main", Source: "async def main(n): return print('x') or n\nmain(1)", Stdout: "x\n", Value: `1`},
	{Name: "it exits with main", Source: "import sys\ndef main(): return print('x') or 0\nsys.exit(main())", Stdout: "x\n", Value: `0`},
	{Name: "it hands main to a thread", Source: "import threading as t\ndef main(): return print('x') or 1\nt.Thread(target=main).start()", Stdout: "x\n", Value: `1`},
	{Name: "it hands main to a timer", Source: "import threading as t\ndef main(): return print('x') or 1\nt.Timer(0.05, main).start()", Stdout: "x\n", Value: `1`},
	{Name: "main times its next call", Source: "import threading as t\ndef main():\n  next = t.Timer(600, main); next.daemon = True; next.start()\n  return 1\nmain()", Value: `1`},
	{Name: "main times its next call, with no daemon", Source: "import threading as t\ndef main(): return t.Timer(600, main).start() or 1\nmain()", Value: `1`},
	{Name: "it catches main's failure", Source: "def main(): print('x'); 1 / 0\ntry: main()\nexcept Exception: pass", Stdout: "x\n"},
	{Name: "main recurses", Source: "def main(n): return n and 1 + main(n - 1)\ndef start(): main(900)\nstart()", Value: `900`},
	{
		Name: "main is decorated", Stdout: "1\n", Value: `[1]`,
		Source: "import functools as f\n@f.cache\n@(lambda g: lambda: [g()])\ndef main(): return 1\nmain()\nprint(main.cache_info().misses)",
	},
	{Name: "a decorated main with no parameter", Source: "import functools as f\ndef main(): return 1\nmain = f.cache(main)", Context: `{}`, Value: `1`},
	{
		Name: "it runs main from a list", Stdout: "x\n", Value: `1`,
		Source: "import asyncio\nasync def main(): return print('x') or 1\njobs = [main]\nasyncio.run(jobs[0]())",
	},
	{Name: "it looks main up", Source: "def main(n): return print('x') or n\nglobals()['ma' + 'in'](1)", Stdout: "x\n", Value: `1`},
	{Name: "main is a default", Source: "if True:\n  def main(): print('x')\ndef run(f=main): f()\nrun()", Stdout: "x\n"},
	{Name: "a decorator calls main", Source: "@(lambda f: f() and f)\ndef main(): return print('x') or 1", Stdout: "x\n", Value: `1`},
	{Name: "the outermost call counts", Source: "def main(n):\n  if not n: return 1\n  main(0)\n[main][0](1)"},
	{
		Name: "main stays itself", Value: `[true,true,true,"doc",["c"]]`,
		Source: "import inspect, pickle\nasync def main(c):\n  'doc'\n  return [*seen, main.__doc__, list(locals())]\n" +
			"seen = [inspect.iscoroutinefunction(main), pickle.loads(pickle.dumps(main)) is main, (lambda f: f is main)(main)]",
	},
	{Name: "main is a generator", Source: "def main(): yield 'x'\nprint(*main())", Stdout: "x\n"},
	{
		Name: "main is an async generator", Stdout: "x\n",
		Source: "import asyncio\nasync def main():\n  yield 'x'\n  return\nasync def f(g):\n  async for x in g(): print(x)\nasyncio.run(f(main))",
	},
	{Name: "main is assigned", Source: "main = lambda n: print('x') or n\nmain(1)", Stdout: "x\n", Value: `1`},
	{
		Name: "main is imported", Source: "from lib import *\nmain(1)", Stdout: "x\n", Value: `1`,
		Modules: map[string]string{"lib": "def main(n): return print('x') or n"},
	},
	{Name: "a method named main", Source: "class A:\n  def main(self): return 2\ndef main(): return 1\nA().main()", Value: `1`},
	{Name: "main fails when called from a list", File: "a.py", Source: "def main(): return [1, §int('x')]\n[main][0]()", Kind: wire.KindException},
	{Name: "another main", Source: "def main(): return 1\ndef f(main): main()\nf(int)", Value: `1`},
	{
		Name: "its own call of main fails", File: "a.py", Source: "def main(): §raise KeyError\nmain()", Kind: wire.KindException,
		Stack: []string{"line 2, in <module>\n    main()\n  File \"a.py\", line 1, in main"},
	},
	{Name: "dataclass", Source: "import dataclasses as d\n@d.dataclass\nclass A:\n  n: 'int'\ndef main(c): return d.asdict(A(1))", Value: `{"n":1}`},
	{Name: "binary values", Source: "def main(c): return [c[1:], len(c)]", Context: `{"$bytes":"AAH/"}`, Value: `[{"$bytes":"Af8="},3]`},
	{Name: "a lone surrogate", Source: `def main(c): return "é\ud800"`, Value: `"é\ud800"`},
	{Name: "large values", Source: "def main(c): return c", Context: long, Value: long},
	{
		Name: "environment", Env: map[string]string{"TOKEN": "é"}, Value: `["é","$DIR",false]`,
		Source: "import os\ndef main(c): return [os.environ['TOKEN'], os.getcwd(), 'HUTCH_LAUNCH_VARS' in os.environ]",
	},
	{
		Name: "imports", File: "src/a.py", Source: "import near, far\nfrom acme.sdk import n\ndef main(c): return [near.n, far.n, n]",
		Files:   map[string]string{"src/near.py": "n = 1", "packages/far.py": "n = 2"},
		Modules: map[string]string{"acme.sdk": "n = 3"}, Value: `[1,2,3]`,
	},
	{Name: "threads don't hold the value back", Source: "import threading as t\nt.Thread(target=t.Event().wait).start()"},
	{
		Name: "exception", File: "a.py", Source: "import json\ndef main(c):\n  return ['é', §json.loads('{')]", Kind: wire.KindException,
		Stack: []string{`File "a.py", line 3, in main`, "json.loads('{')", "JSONDecodeError"},
	},
	{Name: "syntax", File: "a.py", Source: "x = 1\ny = §)", Kind: wire.KindSyntax},
	{Name: "missing module", File: "a.py", Source: "§import absent", Kind: wire.KindImport, Message: "files.read: $DIR"},
	{Name: "cycle", Source: "def main(c):\n  a = []; a.append(a); return a", Kind: wire.KindNotJSON, Message: "Circular"},
	{Name: "set", Source: "def main(c): return {1}", Kind: wire.KindNotJSON, Message: "type set"},
	{Name: "NaN", Source: "def main(c): return float('nan')", Kind: wire.KindNotJSON},
	{Name: "early exit", Source: "import sys; print('a'); §sys.exit(3)", Kind: wire.KindExit, Message: "sys.exit(3)", Stdout: "a\n"},
	{Name: "hard exit", Source: "import os; print('a'); os._exit(0)", Kind: wire.KindExit, Stdout: "a\n"},
	{Name: "endless recursion", Source: "def main(c): return §main(c)", Kind: wire.KindRecursion},
	{Name: "no memory", Source: "bytearray(1 << 60)", Kind: wire.KindMemory},
	{Name: "never settles", Source: "import asyncio\nasync def main(c): await asyncio.Event().wait()", Kind: wire.KindUnsettled},
	{
		Name: "a task fails unseen", Kind: wire.KindRejection, Message: "lost",
		Source: "import asyncio\nasync def f(): §raise KeyError('lost')\nasync def main(c):\n  asyncio.create_task(f())\n  await asyncio.sleep(0.001)",
	},
	{Name: "nonsense on the bridge", Source: "import os; os.write(3, b'hello\\n')", Kind: wire.KindProtocol},
}
