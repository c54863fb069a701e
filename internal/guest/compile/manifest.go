package compile

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// manifest is what is read here of a package.json.
type manifest struct {
	Name, Type   string
	Main, Module any
	Browser      any // a path, or a map of imports to what replaces them
}

func parseManifest(text string) (m manifest) {
	_ = json.Unmarshal([]byte(text), &m) // esbuild reports a damaged one
	return m
}

func (m manifest) replaced() map[string]any {
	replaced, _ := m.Browser.(map[string]any)
	return replaced
}

// entryPoints gives the paths that are passed over if nothing is there.
func (m manifest) entryPoints() (paths []string) {
	for _, field := range slices.AppendSeq([]any{m.Main, m.Module, m.Browser}, maps.Values(m.replaced())) {
		if path, ok := field.(string); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// goesByOwnManifest reports whether the package that dir is in says itself where an import leads.
func goesByOwnManifest(specifier, dir string) bool {
	_, text := nearestManifest(filepath.Join(dir, "index.js"))
	own := parseManifest(text)
	_, isReplaced := own.replaced()[specifier].(string)
	return isReplaced || strings.HasPrefix(specifier, "#") || own.Name != "" && strings.HasPrefix(specifier+"/", own.Name+"/")
}

// isESModule applies Node's rule: the extension, or else the nearest package.json.
func isESModule(file string) bool {
	if ext := filepath.Ext(file); ext != ".js" {
		return ext == ".mjs"
	}
	_, text := nearestManifest(file)
	return parseManifest(text).Type == "module"
}

// nearestManifest returns the package.json that governs a file, or nothing.
func nearestManifest(file string) (dir, text string) {
	for dir = filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if text, err := readFile(filepath.Join(dir, "package.json")); !errors.Is(err, os.ErrNotExist) {
			return dir, text
		}
	}
	return "", ""
}
