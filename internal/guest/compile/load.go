package compile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// loaderFor picks a language by a file's name. With no known extension it is
// TypeScript, which takes JavaScript too.
func loaderFor(file string) api.Loader {
	switch filepath.Ext(file) {
	case ".js", ".mjs", ".cjs":
		return api.LoaderJS
	case ".jsx":
		return api.LoaderJSX
	case ".tsx":
		return api.LoaderTSX
	}
	return api.LoaderTS
}

// load gives esbuild a module's source. An empty result leaves that to esbuild.
func (b *build) load(args api.OnLoadArgs) (api.OnLoadResult, error) {
	var source string
	file, loader := args.Path, loaderFor(args.Path)
	switch {
	case args.Namespace == namespaceShim:
		source, _ = args.PluginData.(string)
		return api.OnLoadResult{Contents: &source, Loader: api.LoaderJS}, nil
	case args.Namespace == namespaceHelper:
		source, file, loader = b.Modules[args.Path], filepath.Join(b.Dir, args.Path), api.LoaderTS
	case args.Namespace == "dataurl" && selfBounded: // esbuild would open whichever file it names as its source map
		return api.OnLoadResult{}, errors.New("cannot import a data: URL on this system; put the module in a file")
	case args.Namespace != "file":
		return api.OnLoadResult{}, nil
	case args.Path == b.script:
		source = b.contents
	case outOfBounds(file): // a pattern has found it, so its name may be news to the script
		return api.OnLoadResult{}, errors.New("cannot import a file that is hidden, or not granted")
	case b.CodeMode && !inPackage(file):
		return api.OnLoadResult{}, fmt.Errorf("cannot import %s in code mode; use the tools", file)
	default:
		err := b.checkRoots(file)
		if err != nil {
			return api.OnLoadResult{}, err
		}
		if source, err = readFile(file); errors.Is(err, os.ErrNotExist) {
			return api.OnLoadResult{}, nil // only what is left out of browsers resolves without existing
		} else if err != nil {
			return api.OnLoadResult{}, err
		}
		b.inputs.read(file, source)
		switch filepath.Ext(file) {
		case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		case ".json":
			return api.OnLoadResult{Contents: &source, Loader: api.LoaderJSON}, nil
		case ".txt":
			return api.OnLoadResult{Contents: &source, Loader: api.LoaderText}, nil
		case ".node":
			return api.OnLoadResult{}, fmt.Errorf("%s is a native addon, which only a package can load; %s", file, b.Terms.UseNode)
		default:
			return api.OnLoadResult{}, fmt.Errorf("%s is not JavaScript, TypeScript, JSON or text", file)
		}
	}

	bound := bindImports(unmapped(b.withFileNames(source, file)), file, loader)
	if args.Namespace == "file" && file != b.script && inPackage(file) && (bound == source || leftOutOfBrowsers(file)) {
		if selfBounded && unmapped(source) != source { // it is left out, and must not get esbuild to open its source map
			return api.OnLoadResult{Contents: new(string), Loader: api.LoaderJS}, nil
		}
		return api.OnLoadResult{}, nil // esbuild empties what is left out of browsers, unless a plugin loads it
	}
	dir := filepath.Dir(file)
	if args.Namespace == namespaceHelper {
		dir = b.Dir
	}
	result := api.OnLoadResult{Contents: &bound, Loader: loader, ResolveDir: b.searchable(dir)}
	if result.ResolveDir != dir {
		result.PluginData = unlisted(dir)
	}
	return result, nil
}

// leftOutOfBrowsers reports whether the "browser" field of a file's package maps
// it to false. esbuild knows, but doesn't tell a plugin.
func leftOutOfBrowsers(file string) bool {
	dir, text := nearestManifest(file)
	if !strings.Contains(text, `"browser"`) {
		return false
	}
	for name, replacement := range parseManifest(text).replaced() {
		name = filepath.Join(dir, name)
		if replacement == false && (file == name || file == name+".js" || file == filepath.Join(name, "index.js")) {
			return true
		}
	}
	return false
}

func readFile(name string) (string, error) {
	f, err := open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, MaxFile+1))
	if len(data) > MaxFile {
		return "", fmt.Errorf("%s is larger than the %d bytes that an import may have", name, MaxFile)
	}
	return string(data), err
}

// unmapped overrides a file's own source map with an empty one, so that
// positions are those of the file that is really there.
func unmapped(source string) string {
	if !strings.Contains(source, "sourceMappingURL=") {
		return source
	}
	return source + "\n//# sourceMappingURL=none:\n"
}

// bindImports rewrites what a bundle can't keep: import.meta, and import() of a
// computed name. Each becomes a call of a function at the end of the file, which
// knows the file's path. The parser says where they are, in its warnings, and
// what replaces them is as long, so no position moves.
func bindImports(source, file string, loader api.Loader) string {
	if !mayNeedBinding(source) {
		return source
	}
	warnings := api.Transform(source, api.TransformOptions{
		Loader:    loader,
		Supported: map[string]bool{"import-meta": false},
		LogOverride: map[string]api.LogLevel{
			"unsupported-dynamic-import": api.LogLevelWarning,
			"empty-import-meta":          api.LogLevelWarning,
		},
	}).Warnings

	text, starts := []byte(source), lineStarts(source)
	var load, meta string
	for _, w := range warnings {
		if w.Location == nil || w.Location.Line > len(starts) {
			continue
		}
		at := starts[w.Location.Line-1] + w.Location.Column
		switch rest := source[min(at, len(source)):]; {
		case w.ID == "unsupported-dynamic-import" && strings.HasPrefix(rest, "import"):
			copy(text[at:], "$load$")
			load = "\n;function $load$(name) { return __hutch.import(name, " + quote(filepath.Dir(file)) + ") }"
		case w.ID == "empty-import-meta" && strings.HasPrefix(rest, "import.meta"):
			copy(text[at:], "$meta$$$$()")
			meta = fmt.Sprintf("\n;function $meta$$$$() { return { url: %s, filename: %s, dirname: %s } }",
				quote(fileURL(file)), quote(file), quote(filepath.Dir(file)))
		}
	}
	return string(text) + load + meta
}

// mayNeedBinding spares most files a second parse.
func mayNeedBinding(source string) bool {
	for {
		var found bool
		if _, source, found = strings.Cut(source, "import"); !found {
			return false
		}
		if rest := strings.TrimLeft(source, " \t\r\n"); strings.HasPrefix(rest, "(") || strings.HasPrefix(rest, ".meta") {
			return true
		}
	}
}

// lineStarts returns the offset of each line, as JavaScript counts lines.
func lineStarts(source string) []int {
	starts := []int{0}
	for i, r := range source {
		switch {
		case r == '\n', r == '\r' && !strings.HasPrefix(source[i:], "\r\n"):
			starts = append(starts, i+1)
		case r == '\u2028', r == '\u2029':
			starts = append(starts, i+len("\u2028"))
		}
	}
	return starts
}
