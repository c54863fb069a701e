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

// What a guest gives its host to keep is join(inputs, join(bundle, bytecode)): the compiler's list of what it read, the
// bundle's JSON without its code, and the engine's part. Given a secret, the inner pair is sealed with it. Only this very
// build reads it again, in a sandbox.

func join(first, second []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(first))), first, second)
}

// split undoes join. Of anything else it gives nothing.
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
	compiled := h.eval(member("code"), h.string(file), qjs.MJS_EVAL_TYPE_GLOBAL|qjs.MJS_EVAL_FLAG_COMPILE_ONLY)
	if isException(compiled) {
		return compiled
	}
	// The source stays in, or a function's toString would differ from one run to the next.
	if bytecode, err := h.write(compiled); err == nil {
		data := join([]byte(member("bundle")), bytecode)
		if secret := member("secret"); secret != "" {
			data = sealer(secret).Seal(nil, nil, data, nil)
		}
		give(join([]byte(member("inputs")), data))
	}
	endTrade()
	return qjs.XJS_EvalFunction(h.tls, h.ctx, compiled)
}

// give sends the host compiled bytes, unless they are too many.
func give(data []byte) {
	if len(data) > wire.MaxCompiled {
		return
	}
	for piece := range slices.Chunk(data, 512<<10) {
		notify(wire.MethodKeep, `"`+base64.StdEncoding.EncodeToString(piece)+`"`)
	}
}

func endTrade() { notify(wire.MethodKeep, "null") }

func notify(method, params string) {
	writeAll(wire.Descriptor, `{"jsonrpc":"2.0","method":"`+method+`","params":`+params+"}\n")
}
