package guest

import (
	"embed"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/guest/embedded"
	"github.com/hutch-sandbox/hutch/internal/guest/js"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
)

// A Runtime is something that runs scripts.
type Runtime string

// The runtimes. The first four run JavaScript and TypeScript.
const (
	Embedded Runtime = "embedded"
	Node     Runtime = "node"
	Bun      Runtime = "bun"
	Deno     Runtime = "deno"
	Python   Runtime = "python"
	Shell    Runtime = "shell"
)

//go:embed python/*.py
var python embed.FS

func pythonFiles() map[string]string {
	files := map[string]string{}
	entries, _ := python.ReadDir("python") // embedded files can always be read
	for _, entry := range entries {
		source, _ := python.ReadFile("python/" + entry.Name())
		files[entry.Name()] = string(source)
	}
	return files
}

const mib = 1 << 20

// Supported refuses a runtime that this system cannot hold. Windows confines neither files nor the network, so it
// has only the one that confines itself.
func Supported(rt Runtime) error {
	if runtime.GOOS == "windows" && rt != Embedded {
		return fmt.Errorf("on Windows only JavaScript and TypeScript run, on the embedded runtime; for the %s runtime, run hutch in WSL 2", rt)
	}
	return nil
}

// Describe says how to start a guest whose files will be in dir, and which may
// use memory bytes in all. Zero means no limit. Node, Bun and Deno are Joinable,
// for their compiler.
func Describe(rt Runtime, dir string, memory int64) (launch.Program, error) {
	if memory < 0 {
		return launch.Program{}, fmt.Errorf("the memory limit is negative: %d", memory)
	}
	if err := Supported(rt); err != nil {
		return launch.Program{}, err
	}
	var p launch.Program
	main := path.Join(dir, js.NativeMain)
	switch rt {
	case Embedded, Shell:
		if rt == Embedded && !embedded.Available {
			return launch.Program{}, advice.Remarkf("", "there is no embedded runtime for %s/%s", runtime.GOOS, runtime.GOARCH).With(UseNode)
		}
		role := reexec.Embedded
		if rt == Shell {
			role = reexec.Shell
		}
		p.Self, p.Embedded = true, rt == Embedded
		p.Argv = role.Argv(string(rt), strconv.FormatInt(memory, 10))
		// Go would start threads for every processor, which count against the limit on processes.
		p.Env = []string{role.Env(), "GOMAXPROCS=2"}
	case Node:
		p.Argv = append(append([]string{"node"}, v8HeapFlags(memory)...), main)
		p.Files, p.Joinable = js.NativeFiles(), true
	case Deno:
		p.Argv = []string{
			"deno", "run", "--quiet", "--allow-all", // the OS is the boundary
			"--no-config", "--no-lock", "--no-remote", "--cached-only", "--node-modules-dir=manual",
		}
		if flags := v8HeapFlags(memory); flags != nil {
			p.Argv = append(p.Argv, "--v8-flags="+strings.Join(flags, ","))
		}
		p.Argv = append(p.Argv, main)
		p.Env = []string{"DENO_NO_UPDATE_CHECK=1", "DENO_NO_PACKAGE_JSON=1"}
		p.Files, p.Joinable = js.NativeFiles(), true
	case Bun:
		// An empty configuration keeps Bun from reading the working directory's.
		p.Argv = []string{"bun", "--no-install", "--no-env-file", "--config=" + path.Join(dir, "bunfig.toml"), main}
		p.Env = []string{
			"DO_NOT_TRACK=1",
			"BUN_RUNTIME_TRANSPILER_CACHE_PATH=0",
			"BUN_JSC_useTailCalls=0", // they drop frames, and turn endless recursion into an endless loop
		}
		if memory > 0 { // this paces the collector; JavaScriptCore has no heap limit
			p.Env = append(p.Env, "BUN_JSC_forceRAMSize="+strconv.FormatInt(memory, 10))
		}
		p.Files, p.Joinable = js.NativeFiles(), true
		p.Files["bunfig.toml"] = ""
	case Python:
		p.Argv = []string{"python3", "-I", "-B", "-u", "-X", "utf8", path.Join(dir, "guest.py")}
		p.Files = pythonFiles()
	default:
		return launch.Program{}, fmt.Errorf("unknown runtime %q; choose embedded, node, bun, deno, python or shell", rt)
	}

	names := []string{wire.LaunchVars}
	for _, entry := range p.Env {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	p.Env = append(p.Env, wire.LaunchVars+"="+strings.Join(names, ","))
	return p, nil
}

// Repeatable changes a guest's program for a run in lockstep. Python must then hash strings alike in every process, or the order
// of a set would differ. Only a variable can say so, and -I has it ignore them all.
func Repeatable(rt Runtime, p launch.Program) launch.Program {
	if rt == Python {
		p.Argv[slices.Index(p.Argv, "-I")] = "-s"
		p.Env = append(p.Env, "PYTHONHASHSEED=0", "PYTHONHOME=", "PYTHONPATH=")
	}
	return p
}

// Ahead gives the NAME=VALUE entries for a guest that is booted ahead of a
// script like req. They have it do work early that such a script will need.
func Ahead(rt Runtime, req Request) []string {
	if rt == Embedded && NeedsCompiler(req) {
		return []string{wire.RehearseVar + "=1"}
	}
	return nil
}

// NeedsCompiler reports whether a JavaScript guest will go to the compiler without trying its engine's own parser.
func NeedsCompiler(req Request) bool {
	typed := slices.Contains([]string{".ts", ".mts", ".cts", ".tsx"}, path.Ext(req.File))
	return typed || len(req.GlobalModules) > 0 || strings.Contains(req.Source, "import") || strings.Contains(req.Source, "require")
}

// v8HeapFlags sizes V8's heap so that it collects hard before the process
// reaches its limit. A quarter is left for buffers, code and the runtime itself.
func v8HeapFlags(memory int64) []string {
	if memory == 0 {
		return nil
	}
	semi := min(max(memory/mib/64, 1), 16) // the young generation is three times this
	old := max(memory/mib*3/4-3*semi, 16)
	return []string{
		"--max-old-space-size=" + strconv.FormatInt(old, 10),
		"--max-semi-space-size=" + strconv.FormatInt(semi, 10),
	}
}
