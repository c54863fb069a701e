package compile

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/hutch-sandbox/hutch/internal/guest/js"
)

const (
	entryName        = "<hutch>"
	scriptSpecifier  = "hutch:script"
	globalsSpecifier = "hutch:globals"

	namespaceHelper = "hutch-helper" // a module from Request.Modules
	namespaceShim   = "hutch-shim"   // a made-up module, whose source is its PluginData
)

// builtins lists the modules of Node's that need no "node:" before their names.
const builtins = " assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel" +
	" dns domain events fs http http2 https inspector module net os path perf_hooks process punycode querystring" +
	" readline repl stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib "

func isBuiltin(specifier string) bool {
	first, _, _ := strings.Cut(specifier, "/")
	return strings.HasPrefix(first, "node:") || strings.HasPrefix(first, "bun:") || first == "bun" ||
		strings.Contains(builtins, " "+first+" ")
}

func isPath(specifier string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(specifier), "/")
	return first == "" || first == "." || first == ".." || filepath.IsAbs(specifier)
}

func inPackage(file string) bool { return strings.Contains(filepath.ToSlash(file), "/node_modules/") }

// probe marks a resolution that the plugin itself asked for.
type probe struct{}

func (b *build) setup(plugin api.PluginBuild) {
	plugin.OnResolve(api.OnResolveOptions{Filter: ".*"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return b.resolve(plugin, args)
	})
	plugin.OnLoad(api.OnLoadOptions{Filter: ".*"}, b.load)
}

// resolve decides what an import means. An empty result leaves it to esbuild.
func (b *build) resolve(plugin api.PluginBuild, args api.OnResolveArgs) (api.OnResolveResult, error) {
	specifier := args.Path
	_, isHelper := b.Modules[specifier]
	nodeModule, isNodeModule := js.NodeModule(specifier)
	switch {
	case args.PluginData == probe{}:
		return api.OnResolveResult{}, nil
	case specifier == globalsSpecifier:
		return shim("globals", b.globalsSource()), nil
	case args.Namespace == namespaceShim && !isHelper:
		return shim("namespace "+specifier, "module.exports = __hutch.preloaded("+quote(specifier)+")"), nil
	case specifier == scriptSpecifier:
		return api.OnResolveResult{Path: b.script, Namespace: "file"}, nil
	case isHelper:
		return api.OnResolveResult{Path: specifier, Namespace: namespaceHelper}, nil
	case b.CodeMode && !inPackage(args.Importer) && (b.Packages == "" || isPath(specifier) || strings.Contains(specifier, ":")):
		return refuse("cannot import "+quote(specifier)+" in code mode; use the tools", args.Kind)
	case b.Native && isBuiltin(specifier):
		return requireShim(specifier), nil
	case isNodeModule && !b.CodeMode:
		return shim("node:"+nodeModule, "module.exports = __hutch.nodeModule("+quote(nodeModule)+")"), nil
	}

	dir := args.ResolveDir
	if own, ok := args.PluginData.(unlisted); ok {
		dir = string(own)
	}
	if u, err := url.Parse(specifier); err == nil && u.Scheme == "file" {
		specifier = fromURLPath(u.Path)
	}
	shown := specifier
	inFolder := b.inputs.sought(specifier, dir, b.Packages)
	if isPath(specifier) {
		if dir != args.ResolveDir && !filepath.IsAbs(specifier) {
			specifier = filepath.Join(dir, specifier)
		}
		if specifier == args.Path && args.Kind != api.ResolveJSDynamicImport && !selfBounded {
			return api.OnResolveResult{}, nil // most imports; probing each would list its folder anew
		}
		specifier = filepath.ToSlash(specifier) // esbuild would take .\a for a package
	}
	if !mayName(specifier) {
		return refuse(b.unresolved(shown, dir), args.Kind)
	}
	found := plugin.Resolve(specifier, api.ResolveOptions{
		Importer: args.Importer, Namespace: args.Namespace, ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: probe{},
	})
	switch {
	case len(found.Errors) > 0 || found.External, found.Namespace == "file" && found.Path != b.script && outOfBounds(found.Path):
		if inFolder || b.inputs != nil && goesByOwnManifest(specifier, dir) {
			b.inputs.incomplete.Store(true)
		}
		why := b.unresolved(shown, dir)
		if !b.Native && !b.CodeMode && isBuiltin(specifier) && importsRegardless(args) {
			return shim(why, "module.exports = __hutch.lacking("+quote(why)+")"), nil
		}
		return refuse(why, args.Kind)
	case b.Native && !b.isPlugin() && inPackage(found.Path) && !isPath(specifier):
		return b.nativeShim(found.Path, args.Kind), nil
	case specifier != args.Path:
		return api.OnResolveResult{Path: found.Path}, nil
	}
	return api.OnResolveResult{}, nil
}

// importsRegardless reports whether a package imports a module as it loads, with no way to do without. Most that take
// fs or http so need it for only a part of what they offer. A require that may stand in a try must throw instead.
func importsRegardless(args api.OnResolveArgs) bool {
	if !inPackage(args.Importer) || args.Kind != api.ResolveJSRequireCall {
		return inPackage(args.Importer) && args.Kind == api.ResolveJSImportStatement
	}
	source, _ := readFile(args.Importer)
	unindented := `(?m)^(const|let|var) [^=;\n]+= *(\w+\()?require\(["']` + regexp.QuoteMeta(args.Path) + `["']\)`
	return regexp.MustCompile(unindented).MatchString(source)
}

// globalsSource gives a module that makes globals of the exports of Request.GlobalModules.
func (b *build) globalsSource() string {
	var source strings.Builder
	source.WriteString(`function offer({ default: _, ...named }) {
		for (const [name, value] of Object.entries(named)) Object.defineProperty(globalThis, name, { value, writable: true, configurable: true })
	}`)
	for i, name := range b.GlobalModules {
		fmt.Fprintf(&source, "import * as m%d from %s; offer(m%[1]d)\n", i, quote(name))
	}
	return source.String()
}

// refuse fails an import. A lazy one fails only when it runs: the script may never get there, or may catch it.
func refuse(why string, kind api.ResolveKind) (api.OnResolveResult, error) {
	if kind == api.ResolveJSDynamicImport || kind == api.ResolveJSRequireCall {
		return shim(why, "module.exports = __hutch.missing("+quote(why)+")"), nil
	}
	return api.OnResolveResult{}, errors.New(why)
}

// nativeShim stands for a package's file, which the runtime's own loader loads.
// Native addons and files beside a package's code then work as they always do.
func (b *build) nativeShim(file string, kind api.ResolveKind) api.OnResolveResult {
	if kind == api.ResolveJSRequireCall || !isESModule(file) {
		return requireShim(file)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.preload[file] = true
	return shim("import "+file, "export * from "+quote(file)+"; export default __hutch.preloaded("+quote(file)+").default")
}

func requireShim(specifier string) api.OnResolveResult {
	return shim("require "+specifier, "module.exports = __hutch.require("+quote(specifier)+")")
}

func shim(name, source string) api.OnResolveResult {
	// esbuild reads meaning into a name's extension, so this has none.
	return api.OnResolveResult{Path: name + ".shim", Namespace: namespaceShim, PluginData: source}
}
