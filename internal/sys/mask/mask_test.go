package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const (
	value = `k3y/+ "é"&~*<value>=`
	key   = "-----BEGIN KEY-----\r\n  MIIEvQIBADANBgkq\r\nAB\r\n-----END KEY-----\r\n"
)

func TestSpellingsAreMasked(t *testing.T) {
	m := New(value, key, "abc", "", "1234")
	quoted, _ := json.Marshal([]string{value, key})
	for text, want := range map[string]string{
		"a " + value + value + " b":                                "a ****** b",
		url.QueryEscape(value) + " " + url.PathEscape(value):       "*** ***",
		url.QueryEscape(url.QueryEscape(value)):                    "***",
		"k3y%2F%2B%20%22%C3%A9%22%26~*%3Cvalue%3E%3D":              "***",   // encodeURIComponent
		"k3y%2F%2B+%22%C3%A9%22%26%7E*%3Cvalue%3E%3D":              "***",   // URLSearchParams
		`"k3y/+ \"\u00e9\"&~*<value>="`:                            `"***"`, // Python
		`b'k3y/+ "\xc3\xa9"&~*<value>='`:                           "b'***'",
		fmt.Sprintf("<Buffer % x>", value):                         "<Buffer ***>",
		string(quoted):                                             `["***","***\r\n"]`,
		fmt.Sprintf("%x", value):                                   "***",
		base64.StdEncoding.EncodeToString([]byte(value)):           "***",
		base64.StdEncoding.EncodeToString([]byte("user:" + value)): "dXNlcjp***0=",
		key:                          "***\n***\n***\n***\r\n",
		"> MIIEvQIBADANBgkq\n> AB\n": "> ***\n> AB\n",
		"abc 123 1234 k3y/+":         "abc 123 *** k3y/+",
	} {
		if got := m.String(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if none := ForEnv([]string{"A=abc", "B", "C=    "}); none != nil || none.String("abc") != "abc" {
		t.Error("short values are masked")
	}
}

func TestAnErrorKeepsItsIdentityAndLosesTheValue(t *testing.T) {
	err := New(value).Error(fmt.Errorf("%s: %w", value, io.EOF))
	if err.Error() != "***: EOF" || !errors.Is(err, io.EOF) || errors.Unwrap(err) != nil {
		t.Errorf("got %#v", err)
	}
}

func TestOnlyTheStartOfAValueIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		w := New("sesame-seed").Writer(&out, time.Second)
		for _, step := range []struct{ write, atOnce, later string }{
			{"Name: ", "Name: ", ""},
			{"yes", "ye", "s"},
			{"!sesa", "!", ""},
			{"w sesame-", "sesaw ", ""},
			{"seed\nse", "***\n", "se"},
			{"same-seed\n", "***\n", ""},
		} {
			out.Reset()
			_, _ = io.WriteString(w, step.write)
			atOnce := out.String()
			_, _ = w.Write(nil) // orders that read before the timer's write
			time.Sleep(time.Minute)
			synctest.Wait()
			if atOnce != step.atOnce || out.String() != step.atOnce+step.later {
				t.Errorf("%+v: got %q, and then %q", step, atOnce, out.String())
			}
			_, _ = w.Write(nil) // orders the timer's write before the next step
		}
	})
}

func TestACutHidesTheStartOfAValue(t *testing.T) {
	for text, want := range map[string]string{"a sesame-s": "a ***", "a ses": "a ses", "a sesame-seed": "a ***", "a\n": "a\n"} {
		var out strings.Builder
		w := New("sesame-seed").Writer(&out, 0)
		_, _ = io.WriteString(w, text)
		if err := w.Cut(); err != nil || out.String() != want {
			t.Errorf("%q became %q, %v; want %q", text, out.String(), err, want)
		}
	}
}

func TestAValueThatWasCutShortIsMasked(t *testing.T) {
	m := New("correct.horse/battery")
	for text, want := range map[string]string{
		"a correct.ho…\n  at b corr…":  "a ***…\n  at b ***…",
		"('correct....')":              "('***...')",
		"correct.horse%2Fb…":           "***…",
		"correct.horse/battery…":       "***…",
		"cor… correct me… and correct": "cor… correct me… and correct",
	} {
		if got := m.String(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

// slowly masks by searching at each offset.
func slowly(texts []string, text string) string {
	var out []byte
	end := 0
	for i := range len(text) {
		hidden := i < end
		for _, each := range texts {
			if strings.HasPrefix(text[i:], each) {
				end = max(end, i+len(each))
			}
		}
		if i >= end {
			out = append(out, text[i])
		} else if !hidden {
			out = append(out, Stars...)
		}
	}
	return string(out)
}

func FuzzWriter(f *testing.F) {
	f.Add("abab", "babc", "ababababc abab ab", uint8(0))
	f.Add("bcde", "abcdefg", "abcdefx abcdefg bcdebcde", uint8(2))
	f.Add("aaaa", "aaaaaab", "aaaaaaaaaaab aaaaa", uint8(1))
	f.Fuzz(func(t *testing.T, a, b, text string, size uint8) {
		if a == "" || b == "" {
			t.Skip()
		}
		m := &Masker{newAutomaton([]string{a, b})}
		var out bytes.Buffer
		w := m.Writer(&out, 0)
		for part := range slices.Chunk([]byte(text), int(size)+1) {
			_, _ = w.Write(part)
		}
		if want := slowly([]string{a, b}, text); w.Close() != nil || out.String() != want || m.String(text) != want {
			t.Errorf("got %q in parts and %q whole, want %q", out.String(), m.String(text), want)
		}
	})
}

func BenchmarkWriter(b *testing.B) {
	text := bytes.Repeat([]byte("2024-07-01T12:00:00Z INFO the quick brown fox jumps over the lazy dog\n"), 1000)
	w := New(value, key).Writer(io.Discard, 0)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = w.Write(text)
	}
}
