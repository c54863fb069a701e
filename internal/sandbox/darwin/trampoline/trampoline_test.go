//go:build unix

package trampoline

import (
	"bytes"
	"reflect"
	"testing"
)

var example = Order{Dir: "/a b", OpenFiles: 64, FileSize: -1, Paths: []string{"/bin/sh"}, Argv: []string{"sh", "", "3"}, Env: []string{"A=\n"}}

func TestOnlyAWholeOrderIsObeyed(t *testing.T) {
	data := example.Encode()
	if got, ok := decode(data); !ok || !reflect.DeepEqual(got, example) {
		t.Fatalf("decoded %+v, %v", got, ok)
	}
	for n := range len(data) {
		if got, ok := decode(data[:n]); ok {
			t.Errorf("the first %d bytes gave %+v", n, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(example.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if order, ok := decode(data); ok {
			if again, ok := decode(order.Encode()); !ok || !bytes.Equal(again.Encode(), order.Encode()) {
				t.Errorf("%+v became %+v", order, again)
			}
		}
	})
}
