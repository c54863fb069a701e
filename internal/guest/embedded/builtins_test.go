//go:build (linux || darwin) && (amd64 || arm64)

package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"

	qjs "modernc.org/libquickjs"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

type inner struct {
	Flag bool `json:"flag"`
}

type record struct {
	inner
	Names []string `json:"names"`
	Data  []byte   `json:"data,omitempty"`
	Size  uint8    `json:"size,omitempty"`
}

func TestBuiltinsConvert(t *testing.T) {
	builtin.Offer("test", func() builtin.Functions {
		return builtin.Functions{
			"echo":  func(r record) record { return r },
			"show":  func(data []byte, n int) string { return fmt.Sprintf("%d %d", data, n) },
			"fill":  func(data []byte) { copy(data, "ab") },
			"open":  func() io.Writer { return new(bytes.Buffer) },
			"write": func(w io.Writer, s string) (int, error) { return io.WriteString(w, s) },
			"text":  func(b *bytes.Buffer) string { return b.String() },
			"fail":  func(name string) error { return &builtin.Error{Name: name, Code: "CODE", Message: "50%s"} },
			"panic": func() { panic(errors.New("oh")) },
		}
	})
	e := newEngine(0, 1000)
	e.set(qjs.XJS_GetGlobalObject(e.tls, e.ctx), "go", e.builtin("test"))
	for source, want := range map[string]string{
		`JSON.stringify(go.echo({ flag: 1, names: ["a", "é"], data: Uint8Array.of(7) }))`: `{"flag":true,"names":["a","é"],"data":{"0":7}}`,
		`JSON.stringify(go.echo())`:                                                          `{"flag":false,"names":[]}`,
		`go.echo({ names: ["\ud800"] }).names[0] === "\ud800"`:                               "true",
		`go.echo({ size: 256 })`:                                                             "RangeError: 256 is out of range",
		`go.echo({ get size() { throw "mine" } })`:                                           "mine",
		`go.echo({ names: { length: 2 ** 31 } })`:                                            "RangeError: An array may have at most 16777216 elements here",
		`go.show(Uint16Array.of(1, 2, 3).subarray(1), -2)`:                                   "[2 0 3 0] -2",
		`go.show(new DataView(Uint8Array.of(1, 2, 3).buffer, 1, 1))`:                         "[2] 0",
		`go.show(Uint8Array.of(1).buffer)`:                                                   "[1] 0",
		`go.show("text")`:                                                                    "TypeError: The argument must be an ArrayBuffer or a view of one",
		`var a = new Uint8Array(9); go.show(a, { valueOf: () => (a.buffer.transfer(), 1) })`: "[] 1",
		`var b = new ArrayBuffer(4, { maxByteLength: 8 }), v = new Uint8Array(b, 1, 3); b.resize(2); go.show(v)`: "[] 0",
		`var c = new Uint8Array(3); go.fill(c.subarray(1)); c.join()`:                                            "0,97,98",
		`var w = go.open(); go.write(w, "a") + go.text(w)`:                                                       "1a",
		`go.text({})`: "TypeError: Illegal invocation",
		`try { go.fail("RangeError") } catch (e) { [e instanceof RangeError, e.code, e.message].join() }`: "true,CODE,50%s",
		`go.fail("DataError")`: "DataError: 50%s",
		`go.panic()`:           "Error: oh",
	} {
		result := e.evalScript(source, "test")
		if isException(result) {
			result = qjs.XJS_GetException(e.tls, e.ctx)
		}
		if got := e.string(result); got != want {
			t.Errorf("%s\ngives %s, want %s", source, got, want)
		}
	}
	bound := len(e.bound)
	e.builtin("test")
	if len(e.bound) != bound {
		t.Error("a set is bound anew each time")
	}
	e.evalScript(`w = undefined; for (let i = 0; i < 100; i++) go.open()`, "test")
	if len(e.handles) > 1 {
		t.Errorf("%d handles are kept that JavaScript has dropped", len(e.handles))
	}
}
