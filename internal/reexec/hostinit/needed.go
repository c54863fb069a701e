package hostinit

import (
	"runtime"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

// kept holds, as the go command's patterns, the packages outside the standard library whose initialisers run in a
// role. It has all that the roles import, and all that its own packages import, so that none runs without what it
// depends on. TestKeptIsClosedUnderImports says what to add. The registry library is left out, since no role pulls.
var kept = []string{
	reexec.Module,
	reexec.Module + "/internal/agent",
	reexec.Module + "/internal/agent/control",
	reexec.Module + "/internal/agent/draft",
	reexec.Module + "/internal/agent/entrypoint",
	reexec.Module + "/internal/agent/guestfs",
	reexec.Module + "/internal/agent/interpreter",
	reexec.Module + "/internal/agent/interpreter/typescript",
	reexec.Module + "/internal/agent/port",
	reexec.Module + "/internal/agent/process",
	reexec.Module + "/internal/agent/rpc",
	reexec.Module + "/internal/agent/snapshot",
	reexec.Module + "/internal/agent/spool",
	reexec.Module + "/internal/agent/tree",
	reexec.Module + "/internal/config/envrule",
	reexec.Module + "/internal/config/glob",
	reexec.Module + "/internal/config/logindir",
	reexec.Module + "/internal/config/units",
	reexec.Module + "/internal/config/utf8text",
	reexec.Module + "/internal/config/version",
	reexec.Module + "/internal/egress",
	reexec.Module + "/internal/egress/inspect",
	reexec.Module + "/internal/egress/netrule",
	reexec.Module + "/internal/egress/redirect",
	reexec.Module + "/internal/egress/secret",
	reexec.Module + "/internal/egress/tunnel",
	reexec.Module + "/internal/guest/bridge",
	reexec.Module + "/internal/guest/builtin/...",
	reexec.Module + "/internal/guest/compile",
	reexec.Module + "/internal/guest/embedded",
	reexec.Module + "/internal/guest/fetch",
	reexec.Module + "/internal/guest/js",
	reexec.Module + "/internal/guest/shell",
	reexec.Module + "/internal/guest/wire",
	reexec.Module + "/internal/layer/...",
	reexec.Module + "/internal/plan/...",
	reexec.Module + "/internal/reexec/...",
	reexec.Module + "/internal/result/...",
	reexec.Module + "/internal/sandbox/...",
	reexec.Module + "/internal/stdio",
	reexec.Module + "/internal/sys/...",
	reexec.Module + "/machine",
	reexec.Module + "/machine/internal/paths",
	reexec.Module + "/machine/local",
	reexec.Module + "/policy",
	reexec.Module + "/remote/client",
	reexec.Module + "/remote/wire",
	"github.com/andybalholm/brotli/...",
	"github.com/clipperhouse/uax29/v2/graphemes",
	"github.com/dustin/go-humanize",
	"github.com/evanw/esbuild/...",
	"github.com/google/uuid",
	"github.com/klauspost/compress",
	"github.com/klauspost/compress/fse",
	"github.com/klauspost/compress/huff0",
	"github.com/klauspost/compress/internal/...",
	"github.com/klauspost/compress/zstd/...",
	"github.com/mattn/go-isatty",
	"github.com/ncruces/go-strftime",
	"github.com/remyoudompheng/bigfft",
	"github.com/rogpeppe/go-internal/diff",
	"golang.org/x/crypto/chacha20",
	"golang.org/x/crypto/internal/alias",
	"golang.org/x/crypto/internal/poly1305",
	"golang.org/x/crypto/pbkdf2",
	"golang.org/x/crypto/poly1305",
	"golang.org/x/crypto/ripemd160",
	"golang.org/x/crypto/scrypt",
	"golang.org/x/net/dns/dnsmessage",
	"golang.org/x/net/http/...",
	"golang.org/x/net/http2/hpack",
	"golang.org/x/net/idna",
	"golang.org/x/net/internal/socks",
	"golang.org/x/net/proxy",
	"golang.org/x/sync/errgroup",
	"golang.org/x/sync/semaphore",
	"golang.org/x/sys/...",
	"golang.org/x/text/encoding",
	"golang.org/x/text/encoding/charmap",
	"golang.org/x/text/encoding/internal",
	"golang.org/x/text/encoding/internal/identifier",
	"golang.org/x/text/encoding/japanese",
	"golang.org/x/text/encoding/korean",
	"golang.org/x/text/encoding/simplifiedchinese",
	"golang.org/x/text/encoding/traditionalchinese",
	"golang.org/x/text/secure/bidirule",
	"golang.org/x/text/transform",
	"golang.org/x/text/unicode/bidi",
	"golang.org/x/text/unicode/norm",
	"golang.org/x/text/width",
	"modernc.org/libc/...",
	"modernc.org/libquickjs",
	"modernc.org/mathutil",
	"modernc.org/memory",
}

// standard holds every folder of the standard library in a [knownRelease]. All of it is kept, and it imports
// nothing else.
var standard = []string{
	"archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "debug", "embed",
	"encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html", "image", "index", "internal", "io", "iter",
	"log", "maps", "math", "mime", "net", "os", "path", "plugin", "reflect", "regexp", "runtime", "slices", "sort",
	"strconv", "strings", "structs", "sync", "syscall", "testing", "text", "time", "unicode", "unique", "unsafe",
	"uuid", "vendor", "weak",
}

func knownRelease() bool {
	return hasPrefix(runtime.Version(), "go1.26") || hasPrefix(runtime.Version(), "go1.27")
}

// needed says whether the initialisers of the package with this import path run in a role.
func needed(path string) bool {
	for _, folder := range standard {
		if within(path, folder) {
			return true
		}
	}
	for _, pattern := range kept {
		end := len(pattern) - len("/...")
		if path == pattern || pattern[end:] == "/..." && within(path, pattern[:end]) {
			return true
		}
	}
	return false
}

// doubtful says whether a path could as well be the host's as a new part of the standard library.
func doubtful(path string) bool {
	return !knownRelease() && !hasDomain(path) && path != "main" && !needed(path)
}

// packageOf gives the import path in the name of an initialiser, such as "net/http.init.0", and "" for another name.
func packageOf(function string) string {
	for i := len(function) - 1; i >= 0 && function[i] != '/'; i-- {
		if function[i:] == ".init" || hasPrefix(function[i:], ".init.") {
			return function[:i]
		}
	}
	return ""
}

func within(path, folder string) bool {
	return hasPrefix(path, folder) && (path == folder || path[len(folder)] == '/')
}

// hasDomain says whether path has a dot before any slash.
func hasDomain(path string) bool {
	for _, c := range path {
		if c == '.' || c == '/' {
			return c == '.'
		}
	}
	return false
}

func hasPrefix(s, prefix string) bool { return len(s) >= len(prefix) && s[:len(prefix)] == prefix }
