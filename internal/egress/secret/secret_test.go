package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/egress/inspect"
	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

const value = `sk/live+"<abab>"=abab0123`

func TestNewRefuses(t *testing.T) {
	hosts := fakenet.Rules(t, "a.test")
	for want, secrets := range map[string][]Secret{
		"a name":   {{Name: "A=", Value: value, Hosts: hosts}},
		"twice":    {{Name: "A", Value: value, Hosts: hosts}, {Name: "A", Value: value, Hosts: hosts}},
		"4 to":     {{Name: "A", Value: "", Hosts: hosts}},
		"newline":  {{Name: "A", Value: value + "\n", Hosts: hosts}},
		"space":    {{Name: "A", Value: value + " ", Hosts: hosts}},
		"NAME@api": {{Name: "A", Value: value, Hosts: fakenet.Rules(t, "*")}},
		"limit":    make([]Secret, MaxSecrets+1),
	} {
		if _, err := New(secrets, 0, ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "live") {
			t.Errorf("%v, want %q and no value", err, want)
		}
	}
}

func TestValueHidesItself(t *testing.T) {
	s := Secret{Name: "A", Value: value}
	data, err := json.Marshal(s)
	if text := fmt.Sprintf("%v %+v %#v %s", s, s, s, data); err != nil || strings.Contains(text, "live") {
		t.Errorf("%s (%v)", text, err)
	}
}

func TestPlainHTTPNeedsThePort(t *testing.T) {
	for hosts, want := range map[string]bool{"a.test": false, "a.test:80-81": false, "a.test:443": false, "a.test:80": true, "*.test:80": true} {
		v, err := New([]Secret{{Name: "A", Value: value, Hosts: fakenet.Rules(t, hosts)}}, 0, "")
		testenv.Check(t, err)
		if got := v.Wants(Site{Name: "a.test", Port: 80}, inspect.HTTP1) || v.Wants(Site{Name: "a.test", Port: 443}, inspect.HTTP1); got != want {
			t.Errorf("%s: %v", hosts, got)
		}
	}
}

func TestBundleHoldsCertificatesOnly(t *testing.T) {
	const cert = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	path := filepath.Join(t.TempDir(), "both.pem")
	testenv.Check(t, os.WriteFile(path, []byte(cert+"-----BEGIN PRIVATE KEY-----\nBBBB\n-----END PRIVATE KEY-----\n"), 0o600))
	v, err := New([]Secret{{Name: "A", Value: value, Hosts: fakenet.Rules(t, "a.test")}}, 0, path)
	testenv.Check(t, err)
	bundle, env, err := v.Guest("/ca.pem")
	if err != nil || !bytes.Contains(bundle, []byte(cert)) || bytes.Contains(bundle, []byte("PRIVATE KEY")) ||
		!slices.Contains(env, "SSL_CERT_FILE=/ca.pem") || strings.Contains(strings.Join(env, ""), "live") {
		t.Errorf("%v; env %q", err, env)
	}
}

func TestSpellingsAreScrubbed(t *testing.T) {
	echoes := echoesOf(value, newPlaceholder(len(value)))
	quoted, _ := json.Marshal(value)
	for _, text := range []string{value, string(quoted), url.QueryEscape(value), fmt.Sprintf("%q", value)} {
		if got := scrubString(echoes, "<"+text+">"); strings.Contains(got, "live") || len(got) != len(text)+2 {
			t.Errorf("%s became %s", text, got)
		}
	}
	for _, before := range []string{"", "a", "ab"} {
		got, err := base64.StdEncoding.DecodeString(scrubString(echoes, base64.StdEncoding.EncodeToString([]byte(before+value+"z"))))
		if err != nil || bytes.Contains(got, []byte("live")) {
			t.Errorf("after %q: %q, %v", before, got, err)
		}
	}
}

func TestOnlyAPossibleEchoIsHeld(t *testing.T) {
	var out strings.Builder
	s := scrubber{echoes: echoesOf(value, "x"), to: &out}
	if _, err := s.Write([]byte("data: 1\n\nsk/l")); err != nil || out.String() != "data: 1\n\n" {
		t.Errorf("%q, %v", out.String(), err)
	}
}

// However a stream is cut, it keeps its length and loses the secret.
func FuzzScrubber(f *testing.F) {
	f.Add("abababab", "x", uint8(1))
	f.Add(value, "sk/", uint8(7))
	f.Fuzz(func(t *testing.T, secret, filler string, cut uint8) {
		if len(secret) < MinValue || strings.Contains(secret, "x") {
			t.Skip("too short, or like the mask")
		}
		var out strings.Builder
		s := scrubber{echoes: echoesOf(secret, "x"), to: &out}
		input := filler + secret + secret + filler + secret
		for part := range slices.Chunk([]byte(input), int(cut)+1) {
			_, _ = s.Write(part)
		}
		if err := s.flush(); err != nil || out.Len() != len(input) || strings.Contains(out.String(), secret) {
			t.Errorf("%q became %q (%v)", input, out.String(), err)
		}
	})
}

func frame(first byte, payload string) string {
	return string([]byte{first, byte(len(payload))}) + payload
}

// readMessages joins frames into messages, each led by its opcode.
func readMessages(t *testing.T, r io.Reader) (messages []string) {
	var open string
	for {
		first, size, err := readFrameHeader(r)
		if err != nil {
			return messages
		}
		var payload strings.Builder
		_, err = io.CopyN(&payload, r, size)
		testenv.Check(t, err)
		text := payload.String()
		if first&wsOpcode != 0 {
			text = fmt.Sprint(first&wsOpcode) + text
		}
		if first&wsControl != 0 {
			messages = append(messages, text)
			continue
		}
		open += text
		if first&wsFinal != 0 {
			messages, open = append(messages, open), ""
		}
	}
}

func TestWebSocketFragments(t *testing.T) {
	cover := newPlaceholder(len(value))
	for cut := range len(value) {
		var out bytes.Buffer
		input := frame(0x01, value[:cut]) + frame(0x89, value) + frame(0x00, value[cut:]) + frame(0x80, "sk") +
			"\x82\x7f\x00\x00\x00\x00\x00\x01\x00\x00" + strings.Repeat("s", 1<<16)
		testenv.Check(t, scrubWebSocket(echoesOf(value, cover), &out, strings.NewReader(input)))
		want := []string{"9" + cover, "1" + cover + "sk", "2" + strings.Repeat("s", 1<<16)}
		if got := readMessages(t, &out); !slices.Equal(got, want) {
			t.Errorf("cut at %d: %.40q", cut, got)
		}
	}
	if scrubWebSocket(nil, io.Discard, strings.NewReader(frame(0xc1, "packed"))) == nil {
		t.Error("a compressed frame passed")
	}
}

func FuzzWebSocket(f *testing.F) {
	f.Add(frame(0x01, "a sec") + frame(0x80, "ret"))
	f.Fuzz(func(t *testing.T, input string) {
		var out bytes.Buffer
		if scrubWebSocket(echoesOf("secret", "x"), &out, strings.NewReader(input)) == nil {
			for _, message := range readMessages(t, &out) {
				if strings.Contains(message, "secret") {
					t.Errorf("%q got through", message)
				}
			}
		}
	})
}
