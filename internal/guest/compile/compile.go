// Package compile turns a script and what it imports into one function that
// every JavaScript runtime evaluates alike. It is the one place that strips
// types, tells a module from a bare body, and resolves imports.
//
// It runs esbuild, which hostile source can crash, so only a guest calls it.
package compile

import (
	"encoding/json"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// MaxFile is the size in bytes of the largest file that can be imported.
const MaxFile = 16 << 20

// A Request asks for a script, or for one import that a running script computed.
type Request struct {
	Source string `json:"source"`
	File   string `json:"file"`
	// Specifier, if set, is what to import in place of a script.
	Specifier string `json:"specifier"`
	// Dir is the absolute directory to which File or Specifier is relative.
	Dir      string            `json:"dir"`
	Modules  map[string]string `json:"modules"`
	Packages string            `json:"packages"`
	// GlobalModules names those of Modules whose exports become globals before the script runs.
	GlobalModules []string `json:"globalModules"`
	// Track asks for Bundle.Inputs.
	Track bool `json:"track"`
	// Check also has the helper modules parsed that nothing imports.
	Check bool `json:"check"`
	// Native leaves packages and built-in modules to the runtime's own loader.
	Native bool `json:"native"`
	// Roots, if there are any, are the real names of the only folders that may be imported from.
	Roots []string `json:"roots"`
	// CodeMode lets a script import only Modules and Packages.
	CodeMode bool `json:"codeMode"`
	// Home is the run's working directory, if it has [wire.Request.AtHome].
	Home  string     `json:"home"`
	Terms wire.Terms `json:"terms"`
}

// A Bundle is compiled code, or the reason that there is none.
type Bundle struct {
	// Code is the body of an async function of __hutch and require. It sets
	// __hutch.body to a bare body's function, or __hutch.exports to a module's
	// namespace. js/types.d.ts says what else it expects of __hutch.
	Code   string `json:"code"`
	IsBody bool   `json:"isBody"`
	// Prelude must run before Code.
	Prelude string `json:"prelude,omitempty"`
	// Preload lists the ES modules that the runtime must import before Code runs.
	Preload []string `json:"preload,omitempty"`
	// Mappings is the source map's field of that name.
	Mappings string `json:"mappings"`
	// Checkpoints lets a guest decode a line of Mappings without all before it.
	Checkpoints []Checkpoint `json:"checkpoints"`
	Sources     []Source     `json:"sources"`
	// Inputs lists the files and folders that the bundle was made from, and Fingerprint sums up their state. They are
	// empty if it may depend on others too.
	Inputs      string `json:"inputs,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`

	Problem *Problem `json:"problem,omitempty"`
}

// A Source is a file that Bundle.Mappings refers to.
type Source struct {
	// File is empty for code that the compiler made up.
	File string `json:"file"`
	// Shift is how many columns were put before the first line.
	Shift int `json:"shift"`
	// Library is true for packages and helper modules.
	Library bool `json:"library"`
}

// A Problem is a mistake in the script.
type Problem struct {
	Message string `json:"message"`
	wire.Failure
}

// These make a function of a bare body, without moving any line. The condition
// keeps a brace that comes too early from ending the function and still parsing.
const bodyPrefix, bodySuffix = "__hutch.body = 1 ? async function () {", "\n} : 0"

// target is the language that Node 20 has.
const target = api.ES2023

// A build is one call of Compile.
type build struct {
	Request
	top      string // see topDir
	script   string // the script's absolute path
	contents string // the script as esbuild is given it
	isBody   bool
	inputs   *inputs

	mu      sync.Mutex // esbuild's callbacks are concurrent
	preload map[string]bool
}

// Compile compiles what req asks for.
func Compile(req Request) Bundle {
	b := &build{Request: req, top: topDir(), preload: map[string]bool{}}
	if req.Track {
		b.inputs = newInputs()
	}
	entry := "import * as exports from " + quote(req.Specifier) + "; __hutch.exports = exports;"
	if req.Specifier == "" {
		b.script = filepath.FromSlash(req.File)
		if !filepath.IsAbs(req.File) {
			b.script = filepath.Join(req.Dir, req.File)
		}
		if problem := b.classify(); problem != nil {
			return Bundle{Problem: problem}
		}
		entry = "import * as exports from " + quote(scriptSpecifier) + "; __hutch.exports = exports;"
		if b.isBody {
			entry = "import " + quote(scriptSpecifier)
		}
		if len(req.GlobalModules) > 0 {
			entry = "import " + quote(globalsSpecifier) + "; " + entry
		}
	}

	if problem := b.checkHelpers(); problem != nil {
		return Bundle{Problem: problem}
	}
	result := api.Build(b.options(entry))
	if len(result.Errors) > 0 {
		// Without namespaces a folder that isn't granted can't be listed. The import that needed it says more.
		telling := slices.IndexFunc(result.Errors, func(m api.Message) bool { return !strings.HasPrefix(m.Text, "Cannot read directory") })
		return Bundle{Problem: b.problem(result.Errors[max(telling, 0)])}
	}
	return b.bundle(result.OutputFiles)
}

// classify decides by parsing whether the script is a bare body or a module.
func (b *build) classify() *Problem {
	source := strings.TrimPrefix(b.Source, "\uFEFF")
	if rest, ok := strings.CutPrefix(source, "#!"); ok {
		source = "//" + rest
	}
	parse := func(text string) []api.Message {
		// With the build's target and platform, esbuild parses its own runtime only once.
		return api.Transform(text, api.TransformOptions{
			Loader: loaderFor(b.script), Sourcefile: b.script, Target: target, Platform: b.platform(),
		}).Errors
	}

	b.contents = bodyPrefix + source + bodySuffix
	if len(parse(b.contents)) == 0 {
		b.isBody = true
		return nil
	}
	// The bare text is parsed for the error, since a wrapper would move the
	// blame for a stray bracket. The parser takes return and await there too.
	asModule := parse(source)
	if len(asModule) == 0 {
		b.contents = source + "\n;export {}"
		return nil
	}
	for _, m := range asModule {
		if !isMisplacedReturn(m) {
			return b.problem(m)
		}
	}
	return b.problem(asModule[0])
}

func (b *build) checkHelpers() *Problem {
	if !b.Check {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(b.Modules)) {
		parsed := api.Transform(b.Modules[name], api.TransformOptions{Loader: api.LoaderTS, Sourcefile: namespaceHelper + ":" + name})
		if len(parsed.Errors) > 0 {
			return b.problem(parsed.Errors[0])
		}
	}
	return nil
}

func (b *build) platform() api.Platform {
	if b.Native {
		return api.PlatformNode
	}
	return api.PlatformBrowser // a package's browser build does without Node's modules
}

func (b *build) options(entry string) api.BuildOptions {
	options := api.BuildOptions{
		Stdin:          &api.StdinOptions{Contents: entry, ResolveDir: b.searchable(b.Dir), Sourcefile: entryName},
		AbsWorkingDir:  b.top,
		Outfile:        filepath.Join(b.top, "bundle.js"),
		Bundle:         true,
		Format:         api.FormatESModule, // the only one with top-level await
		Target:         target,
		KeepNames:      true,
		Charset:        api.CharsetUTF8,
		LegalComments:  api.LegalCommentsNone,
		Sourcemap:      api.SourceMapExternal,
		SourcesContent: api.SourcesContentExclude,
		TsconfigRaw:    "{}", // a stray tsconfig.json must not change what a script means
		Plugins:        []api.Plugin{{Name: "hutch", Setup: b.setup}},
		Platform:       b.platform(),
		Conditions:     []string{"worker"},
		// For a browser esbuild would otherwise fix this value at compile time.
		Define: map[string]string{"process.env.NODE_ENV": "process.env.NODE_ENV"},
	}
	if b.Native {
		options.Conditions = []string{}
	}
	if b.CodeMode { // there is no process
		options.Define["process.env.NODE_ENV"] = `"production"`
	}
	if b.Packages != "" && mayName(b.Packages) {
		options.NodePaths = []string{filepath.Join(b.Packages, "node_modules")}
	}
	return options
}

func (b *build) bundle(files []api.OutputFile) Bundle {
	out := Bundle{IsBody: b.isBody, Preload: slices.Sorted(maps.Keys(b.preload))}
	var sourceMap struct {
		Sources  []string
		Mappings string
	}
	for _, file := range files {
		switch filepath.Base(file.Path) {
		case "bundle.js":
			out.Code = string(file.Contents)
		case "bundle.js.map":
			_ = json.Unmarshal(file.Contents, &sourceMap) // with no map, errors only lose their positions
		}
	}
	if !b.Native && readsLastMatch(out.Code) {
		out.Prelude = "__hutch.keepMatches();"
	}
	out.Inputs, out.Fingerprint = b.inputs.record(out.Code)
	out.Mappings, out.Checkpoints = sourceMap.Mappings, checkpoints(sourceMap.Mappings)
	for _, name := range sourceMap.Sources {
		if unescaped, err := url.PathUnescape(name); err == nil && !strings.HasPrefix(name, namespaceHelper) {
			name = unescaped // a source map names files by URL
		}
		out.Sources = append(out.Sources, b.source(name))
	}
	return out
}

// readsLastMatch reports whether code may read RegExp.$1 or its kin, which QuickJS lacks.
func readsLastMatch(code string) bool {
	return slices.ContainsFunc([]string{".$", ".last", ".leftContext", ".rightContext", ".input", `["$`}, func(member string) bool {
		return strings.Contains(code, "RegExp"+member)
	})
}

// source describes a file, given esbuild's name for it.
func (b *build) source(name string) Source {
	if helper, ok := strings.CutPrefix(name, namespaceHelper+":"); ok {
		return Source{File: helper, Library: true}
	}
	if strings.HasPrefix(name, namespaceShim+":") || filepath.Base(name) == entryName {
		return Source{}
	}
	file := b.absolute(name)
	switch {
	case file != b.script:
		return Source{File: file, Library: inPackage(file)}
	case b.isBody:
		return Source{File: b.File, Shift: len(bodyPrefix)}
	}
	return Source{File: b.File}
}

// quote returns s as a JavaScript string literal.
func quote(s string) string {
	literal, _ := json.Marshal(s) // a string always encodes
	return string(literal)
}
