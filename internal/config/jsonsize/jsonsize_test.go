package jsonsize_test

import (
	"bytes"
	"encoding/json"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/jsonsize"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func encodedSize(t *testing.T, value any) int {
	t.Helper()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	testenv.Check(t, encoder.Encode(value))
	return text.Len() - len("\n")
}

type (
	inner struct{ A, B string }
	// terse and terseByPointer encode to less than they hold.
	terse          string
	terseByPointer struct{ Text string }
	alwaysZero     string
	list           struct {
		*list
		Text string
	}
)

func (terse) MarshalText() ([]byte, error)           { return nil, nil }
func (*terseByPointer) MarshalJSON() ([]byte, error) { return []byte("0"), nil }
func (alwaysZero) IsZero() bool                      { return true }

var long = strings.Repeat("x", 1000)

func TestOrdinaryValuesAreCountedExactly(t *testing.T) {
	raw := json.RawMessage(` { "a \" b" : [ 1 , "\\" ] } `)
	for _, value := range []any{
		"", "é<\x00\n\"\\\x7f\xff\ufffd", -120, true, json.Number("1.50"), raw, &raw, []byte("abcd"), [2]int{10, 200},
		[]any{"a", map[string]any{"b": []string{}, "c": 1}}, map[string][]int{"a": {1}}, &inner{long, "b"},
		struct {
			inner
			Renamed any    `json:"r,omitempty"`
			Empty   []int  `json:",omitempty"`
			Zero    inner  `json:",omitzero"`
			Skipped string `json:"-"`
			hidden  string
		}{inner{"a", "b"}, long, []int{}, inner{}, long, long},
	} {
		if got, want := jsonsize.AtLeast(value, math.MaxInt), encodedSize(t, value); got != want {
			t.Errorf("%.100v: counted %d bytes of %d", value, got, want)
		}
	}
}

func TestNothingIsCountedThatIsNotEncoded(t *testing.T) {
	oddTag := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "A", Type: reflect.TypeFor[int](), Tag: `json:"a long \\ name"`}}))
	for _, value := range []any{
		nil, (*inner)(nil), []int(nil), map[string]any(nil), 0.5, time.Time{}, netip.IPv6Loopback(), oddTag.Interface(),
		terse(long), []terse{terse(long)}, []terseByPointer{{long}}, map[terse]int{terse(long): 1}, list{&list{nil, long}, ""},
		struct{ *inner }{}, struct{ *terseByPointer }{&terseByPointer{long}},
		struct{ M json.Marshaler }{&terseByPointer{long}},
		struct {
			inner
			Shadow int `json:"A"`
		}{inner: inner{A: long}},
		struct {
			inner `json:"i"`
			Z     alwaysZero `json:",omitzero"`
		}{Z: alwaysZero(long)},
	} {
		if got, most := jsonsize.AtLeast(value, math.MaxInt), encodedSize(t, value); got > most {
			t.Errorf("%T: counted %d bytes of %d", value, got, most)
		}
	}
}

func TestCountingEnds(t *testing.T) {
	var doubled any = long
	for range 100 {
		doubled = []any{doubled, map[string]any{"a": doubled}}
	}
	if got := jsonsize.AtLeast(doubled, 1<<20); got <= 1<<20 {
		t.Errorf("counted %d bytes of a vast value", got)
	}
	cycle := make([]any, 2)
	cycle[0], cycle[1] = cycle, &cycle
	if got := jsonsize.AtLeast(cycle, 1<<20); got > 1<<20 {
		t.Error("a cycle was taken for a large value")
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\x01\u2028\xe2\x82")
	f.Add(` ["a\\", " "] `)
	f.Fuzz(func(t *testing.T, text string) {
		values := []any{text}
		if json.Valid([]byte(text)) {
			values = append(values, json.RawMessage(text))
		}
		if got, most := jsonsize.AtLeast(values, math.MaxInt), encodedSize(t, values); got > most {
			t.Errorf("counted %d bytes of %d", got, most)
		}
	})
}
