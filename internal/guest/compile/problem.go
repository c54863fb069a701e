package compile

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

func isMisplacedReturn(m api.Message) bool {
	return strings.HasPrefix(m.Text, "Top-level return")
}

// problem restates one of esbuild's errors in the user's terms.
func (b *build) problem(m api.Message) *Problem {
	p := &Problem{Message: m.Text, Failure: wire.Failure{Kind: wire.KindSyntax, Name: "SyntaxError"}}
	dir := b.Dir
	if at := m.Location; at != nil {
		if source := b.source(at.File); source.File != "" {
			before := at.LineText[:min(at.Column, len(at.LineText))]
			p.File, p.Line, p.Column = source.File, at.Line, len(utf16.Encode([]rune(before)))+1
			if at.Line == 1 {
				p.Column -= source.Shift
			}
			dir = filepath.Dir(b.absolute(at.File))
		}
	}

	quoted, unresolved := strings.CutPrefix(m.Text, "Could not resolve ")
	switch {
	case isMisplacedReturn(m):
		p.Message = "a script with import or export is a module, and can't use return: give its value with export default"
	case unresolved || m.PluginName != "" || strings.HasPrefix(m.Text, "No matching export") || strings.HasPrefix(m.Text, "No loader"):
		p.Kind, p.Name = wire.KindImport, "Error"
		if specifier, err := strconv.Unquote(quoted); unresolved && err == nil {
			p.Message = b.unresolved(specifier, dir)
		}
	}

	p.Stack = p.Name + ": " + p.Message
	if p.Line > 0 {
		p.Stack += fmt.Sprintf("\n    at %s:%d:%d", p.File, p.Line, p.Column)
	}
	return p
}

// unresolved says why an import from dir was not found, and what cures that.
// A folder that isn't granted looks the same from here as one that isn't there.
func (b *build) unresolved(specifier, dir string) string {
	var why string
	switch {
	case b.isPlugin() && !isBuiltin(specifier):
		why = "it is not in the plugin's folder or its vault, and a plugin imports only from those"
	case isPath(specifier):
		if !filepath.IsAbs(specifier) {
			dir = filepath.Join(dir, specifier)
		} else {
			dir = specifier
		}
		why = "there is no such file, or its folder is not granted; grant it with " + b.grant(filepath.Dir(dir))
	case isBuiltin(specifier):
		why = "of Node's modules the embedded runtime has only those that compute; " + b.Terms.UseNode
	case strings.Contains(specifier, ":"):
		why = "nothing is fetched or installed for a script; install the package, and pass " + b.Terms.Packages
	case b.Packages == "":
		why = "there is no such package; pass " + b.Terms.Packages + ", where DIR holds node_modules"
	default:
		why = "it is not in " + filepath.Join(b.Packages, "node_modules") + ", or its package doesn't export it"
	}
	return fmt.Sprintf("cannot import %q: %s", specifier, why)
}

// grant names the setting that lets a script read dir. The guest's home stands in for the caller's directory.
func (b *build) grant(dir string) string {
	if b.Home != "" && (dir == filepath.Dir(b.Home) || dir == b.Home || beneath(dir, b.Home)) {
		dir = "."
	}
	return strings.Replace(b.Terms.ReadDir, "{}", dir, 1)
}
