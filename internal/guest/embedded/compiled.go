//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"os"
	"slices"

	qjs "modernc.org/libquickjs"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// A compiledScript is what a guest gives its host to keep. Only this very build reads it again, in a sandbox.
type compiledScript struct {
	inputs   []byte // the compiler's record of the files that it read
	bundle   []byte // the bundle's JSON, without its code
	bytecode []byte
}

func (c *compiledScript) parts() []*[]byte { return []*[]byte{&c.inputs, &c.bundle, &c.bytecode} }

func (c *compiledScript) encode() (data []byte) {
	for _, part := range c.parts() {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(*part))), *part...)
	}
	return data
}

func (c *compiledScript) decode(data []byte) error {
	for _, part := range c.parts() {
		if len(data) < 4 || int(binary.BigEndian.Uint32(data)) > len(data)-4 {
			return errors.New("the compiled script is damaged")
		}
		end := 4 + int(binary.BigEndian.Uint32(data))
		*part, data = data[4:end], data[end:]
	}
	return nil
}

// compiledNatives returns the functions of Natives whose names start with "compiled".
func (h *host) compiledNatives() []native {
	var script compiledScript
	return []native{
		{"compiledTake", func(size, _ value) value {
			notify(wire.MethodTake, "null")
			data, err := h.input.raw(int(h.number(size)))
			if err != nil {
				os.Exit(0) // the host has gone
			}
			err = script.decode(data)
			return h.result(string(script.inputs), err)
		}},
		{"compiledMake", func(unit, file value) value {
			text := func(name string) string {
				member := h.get(unit, name)
				defer h.free(member)
				return h.string(member)
			}
			script = compiledScript{inputs: []byte(text("inputs")), bundle: []byte(text("bundle"))}
			compiled := h.eval(text("code"), h.string(file), qjs.MJS_EVAL_TYPE_GLOBAL|qjs.MJS_EVAL_FLAG_COMPILE_ONLY)
			if isException(compiled) {
				return compiled
			}
			// The source stays in, or a function's toString would differ from one run to the next.
			if script.bytecode, _ = h.write(compiled); script.bytecode != nil {
				give(script.encode())
			}
			script.bytecode = nil
			return qjs.XJS_EvalFunction(h.tls, h.ctx, compiled)
		}},
		{"compiledEnd", func(_, _ value) value {
			notify(wire.MethodKeep, "null")
			return undefined
		}},
		{"compiledLoad", func(_, _ value) value {
			loaded := h.evalBytecode(script.bytecode)
			script = compiledScript{bundle: bytes.Clone(script.bundle)} // the rest is freed for the script's use
			return loaded
		}},
		{"compiledBundle", func(_, _ value) value { return h.newString(string(script.bundle)) }},
	}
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

func notify(method, params string) {
	writeAll(wire.Descriptor, `{"jsonrpc":"2.0","method":"`+method+`","params":`+params+"}\n")
}
