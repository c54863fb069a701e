package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"strings"
	"testing"
	"unicode/utf8"
)

func chunk(data string, last bool) string {
	quoted, _ := json.Marshal(data)
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"$/chunk","params":{"data":%s,"last":%t}}`+"\n", quoted, last)
}

func requests(n int) string {
	var b strings.Builder
	for id := range n {
		fmt.Fprintf(&b, `{"jsonrpc":"2.0","id":%d,"method":"wait"}`+"\n", id)
	}
	return b.String()
}

var testLimits = Limits{Message: 2000, Depth: 8, Requests: 2}

// streams holds what a peer sends before it hangs up, and why the connection ends.
var streams = []struct {
	name, input string
	want        error
}{
	{"blank lines", "\n \r\n", ErrClosed},
	{"half a line", `{"jsonrpc":`, ErrClosed},
	{"an answer to nothing", `{"jsonrpc":"2.0","id":9,"result":null}` + "\n", ErrClosed},
	{"a cancel of nothing", `{"jsonrpc":"2.0","method":"$/cancel","params":{"id":9}}` + "\n", ErrClosed},
	{"spaces and escapes", ` { "jsonrpc" : "2.0" , "\u006dethod" : "a" , "id" : "x" } ` + "\r\n", ErrClosed},
	{"brackets in a string", `{"jsonrpc":"2.0","method":"\"[[[[[[[[[["}` + "\n", ErrClosed},
	{"a frame between chunks", chunk(`{"jsonrpc":"2.0",`, false) + requests(1) + chunk(`"method":"a"}`, true), ErrClosed},
	{"text", "hello\n", ErrProtocol},
	{"bad UTF-8", "{\"jsonrpc\":\"2.0\",\"method\":\"\xff\"}\n", ErrProtocol},
	{"a batch", `[{"jsonrpc":"2.0","method":"a"}]` + "\n", ErrProtocol},
	{"no version", `{"method":"a"}` + "\n", ErrProtocol},
	{"a name in capitals", `{"jsonrpc":"2.0","METHOD":"a"}` + "\n", ErrProtocol},
	{"a number for a method", `{"jsonrpc":"2.0","method":1}` + "\n", ErrProtocol},
	{"an object for an id", `{"jsonrpc":"2.0","id":{},"method":"a"}` + "\n", ErrProtocol},
	{"a long id", `{"jsonrpc":"2.0","method":"a","id":"` + strings.Repeat("x", maxName) + "\"}\n", ErrProtocol},
	{"result and error", `{"jsonrpc":"2.0","id":1,"result":1,"error":{}}` + "\n", ErrProtocol},
	{"a null error", `{"jsonrpc":"2.0","id":1,"error":null}` + "\n", ErrProtocol},
	{"an id in use", requests(1) + requests(1), ErrProtocol},
	{"unread refusals", requests(2 * maxRefusals), ErrProtocol},
	{"a line with no end", strings.Repeat("x", MaxFrame+1), ErrProtocol},
	{"an empty chunk", chunk("", false), ErrProtocol},
	{"a chunk in a chunk", chunk(chunk("1", false), true), ErrProtocol},
	{"deep with no end", strings.Repeat("[", 9), ErrTooDeep},
	{"deep across chunks", chunk("[[[[[", false) + chunk("[[[[[", false), ErrTooDeep},
	{"large", `{"jsonrpc":"2.0","method":"a","params":["` + strings.Repeat("x", 2000) + "\"]}\n", ErrTooLarge},
	{"large across chunks", strings.Repeat(chunk(strings.Repeat("1", 900), false), 3), ErrTooLarge},
}

// feed sends input from a peer that never reads, and returns why the connection ended.
func feed(t *testing.T, input []byte) error {
	a, b := net.Pipe()
	stream := struct {
		io.Reader
		io.WriteCloser
	}{bytes.NewReader(input), a}
	c := New(t.Context(), stream, func(ctx context.Context, req Request) (any, error) {
		if req.Params != nil && !json.Valid(req.Params) {
			t.Errorf("a handler was given %q", req.Params)
		}
		if !req.Notification {
			<-ctx.Done()
		}
		return nil, nil
	}, testLimits)
	<-c.Done()
	c.Close()
	return errors.Join(c.Err(), b.Close())
}

func TestStreams(t *testing.T) {
	for _, tt := range streams {
		t.Run(tt.name, func(t *testing.T) {
			if err := feed(t, []byte(tt.input)); !errors.Is(err, tt.want) {
				t.Errorf("got %v, want %v", err, tt.want)
			}
		})
	}
}

func FuzzConn(f *testing.F) {
	for _, tt := range streams {
		if len(tt.input) < 1000 {
			f.Add([]byte(tt.input))
		}
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		err := feed(t, input)
		for _, reason := range []error{ErrClosed, ErrProtocol, ErrTooDeep, ErrTooLarge} {
			if errors.Is(err, reason) {
				return
			}
		}
		t.Errorf("the connection ended with %v", err)
	})
}

// FuzzMembers holds Members to the reading that encoding/json gives.
func FuzzMembers(f *testing.F) {
	f.Add([]byte(` { "a" : [1, {"b": 2}] , "\u0062\"" : "}:,\\" , "" : {} } `))
	f.Add([]byte(`{}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var want map[string]json.RawMessage
		if !utf8.Valid(text) || json.Unmarshal(text, &want) != nil {
			return
		}
		got := maps.Collect(Members(text))
		if !maps.EqualFunc(got, want, func(a []byte, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
