//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"os"
	"slices"

	qjs "modernc.org/libquickjs"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// What a guest gives its host to keep has three parts: the compiler's list of what it read, the bundle's JSON without
// its code, and the bytecode. Given a secret, the last two are sealed with it. Only this very build reads it again, in a sandbox.

// sized gives a part that others follow.
func sized(part string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(part))), part...)
}

// split gives the sized part that data starts with, and the rest. Of anything else it gives nothing.
func split(data []byte) (first, second []byte) {
	if len(data) < 4 || int(binary.BigEndian.Uint32(data)) > len(data)-4 {
		return nil, nil
	}
	end := 4 + int(binary.BigEndian.Uint32(data))
	return data[4:end], data[end:]
}

// compiledNatives returns the functions of Natives whose names start with "compiled".
func (h *host) compiledNatives() []native {
	var taken, bundle []byte
	return []native{
		{"compiledTake", func(size, _ value) value {
			notify(wire.MethodTake, "null")
			data, err := h.input.raw(int(h.number(size)))
			if err != nil {
				os.Exit(0) // the host has gone
			}
			var inputs []byte
			inputs, taken = split(data)
			return h.newString(string(inputs))
		}},
		{"compiledLoad", func(secret, _ value) value {
			data := taken
			taken = nil
			if secret := h.string(secret); secret != "" {
				data, _ = sealer(secret).Open(data[:0], nil, data, nil)
			}
			text, bytecode := split(data)
			if len(bytecode) == 0 {
				return undefined
			}
			endTrade()
			bundle = bytes.Clone(text) // the rest is freed for the script's use
			return h.evalBytecode(bytecode)
		}},
		{"compiledBundle", func(_, _ value) value { return h.newString(string(bundle)) }},
		{"compiledMake", h.makeCompiled},
		{"compiledEnd", func(_, _ value) value {
			endTrade()
			return undefined
		}},
	}
}

func (h *host) makeCompiled(script, file value) value {
	member := func(name string) string {
		v := h.get(script, name)
		defer h.free(v)
		return h.string(v)
	}
	code := member("code")
	size := len(code)
	compiled := h.eval(code, h.string(file), qjs.MJS_EVAL_TYPE_GLOBAL|qjs.MJS_EVAL_FLAG_COMPILE_ONLY)
	if isException(compiled) {
		return compiled
	}
	// Keeping a script must not be what ends it at the limit on memory.
	if h.memory == 0 || uint64(size)*keepingCost < h.memory {
		h.give(compiled, member("inputs"), member("bundle"), member("secret"))
		release(size)
	}
	endTrade()
	return qjs.XJS_EvalFunction(h.tls, h.ctx, compiled)
}

// keepingCost is about how many times its code's size a script has in memory while its bytecode is being written.
const keepingCost = 48

// give sends the host a compiled script, unless that is too large.
func (h *host) give(compiled value, inputs, bundle, secret string) {
	// The source stays in, or a function's toString would differ from one run to the next.
	data, err := h.appendBytecode(sized(bundle), compiled)
	if secret != "" {
		data = sealer(secret).Seal(data[:0], nil, data, nil)
	}
	head := sized(inputs)
	if err != nil || len(head)+len(data) > wire.MaxCompiled {
		return
	}
	for _, part := range [][]byte{head, data} {
		for piece := range slices.Chunk(part, 96<<10) {
			notify(wire.MethodKeep, `"`+base64.StdEncoding.EncodeToString(piece)+`"`)
		}
	}
}

func endTrade() { notify(wire.MethodKeep, "null") }

func notify(method, params string) {
	writeAll(wire.Descriptor, `{"jsonrpc":"2.0","method":"`+method+`","params":`+params+"}\n")
}
