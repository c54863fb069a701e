//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"bytes"
	"embed"
	"fmt"
	"hash/fnv"
	"strings"

	qjs "modernc.org/libquickjs"

	"github.com/hutch-sandbox/hutch/internal/guest/js"
)

//go:generate go test -run TestBytecodeIsCurrent -update

// precompiled holds the bytecode of the guest's modules, since parsing them would take longer than
// running them. It is only a cache: an entry made from other source, or by another engine,
// is passed over.
//
//go:embed bytecode
var precompiled embed.FS

// A module is one of the guest's own files, as the engine is given it.
type module struct {
	code, file string
	cache      string // its path in precompiled
	stamp      string // what its bytecode starts with, if that is current
}

func findModule(name string) (module, error) {
	source, err := js.Source(name)
	m := module{
		code:  "(function (natives, module, require) {" + source + "\n})",
		file:  "hutch:" + name,
		cache: "bytecode/" + strings.ReplaceAll(strings.TrimSuffix(name, ".cjs"), "/", ".") + ".bin",
	}
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(m.code))
	m.stamp = fmt.Sprintf("QuickJS %s, source %x\n", qjs.MCONFIG_VERSION, sum.Sum64())
	return m, err
}

// module returns one of the guest's own modules, as a function.
func (h *host) module(name string) (value, error) {
	m, err := findModule(name)
	if err != nil {
		return undefined, err
	}
	var function value
	cached, _ := precompiled.ReadFile(m.cache)
	if code, ok := bytes.CutPrefix(cached, []byte(m.stamp)); ok {
		function = h.evalBytecode(code)
	} else {
		function = h.evalScript(m.code, m.file)
	}
	if isException(function) {
		return undefined, h.caught()
	}
	return function, nil
}
