package hostinit

import (
	"runtime"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

// modules holds the paths beneath which is all that the roles import, apart from the standard library.
var modules = []string{
	reexec.Module,
	"github.com/dustin/go-humanize",
	"github.com/evanw/esbuild",
	"github.com/google/uuid",
	"github.com/mattn/go-isatty",
	"github.com/ncruces/go-strftime",
	"github.com/remyoudompheng/bigfft",
	"golang.org/x",
	"modernc.org",
}

// standard holds the folders of the standard library that the roles import from, in the release standardOf.
var standard = []string{
	"archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "embed", "encoding",
	"errors", "fmt", "hash", "html", "internal", "io", "iter", "log", "maps", "math", "mime", "net", "os", "path",
	"reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings", "structs", "sync", "syscall", "time",
	"unicode", "unique", "unsafe", "vendor", "weak",
}

const standardOf = "go1.26"

// needed says whether a role may depend on the package of the function with this name.
func needed(function string) bool {
	if hasPrefix(function, "encoding/gob.") { // it takes longer than this whole package does
		return false
	}
	if within(function, standard) || within(function, modules) {
		return true
	}
	// A path with no domain is a module of the host's, unless another release of Go has such a folder.
	return !hasDomain(function) && !hasPrefix(runtime.Version(), standardOf)
}

func within(function string, paths []string) bool {
	for _, path := range paths {
		if !hasPrefix(function, path) {
			continue
		}
		if rest := function[len(path):]; hasPrefix(rest, "/") || hasPrefix(rest, ".") && !hasDomain(rest) {
			return true
		}
	}
	return false
}

// hasDomain says whether name has a dot before its first slash.
func hasDomain(name string) bool {
	dotted := false
	for _, c := range name {
		if c == '/' {
			return dotted
		}
		dotted = dotted || c == '.'
	}
	return false
}

func hasPrefix(s, prefix string) bool { return len(s) >= len(prefix) && s[:len(prefix)] == prefix }
