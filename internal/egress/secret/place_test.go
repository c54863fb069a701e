package secret

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

const stand = "hutch_abcdefgh"

// sessionFor gives a session whose secret may go in every place, and the list of its denials.
func sessionFor(t *testing.T, text string) (*session, *[]Denial) {
	hosts, denials := fakenet.Rules(t, "a.test"), new([]Denial)
	link := Link{Site: Site{Name: "a.test", Port: 443}, Denied: func(d Denial) { *denials = append(*denials, d) }}
	secret := Secret{Name: "A", Value: Value(text), Hosts: hosts, Query: hosts, Form: hosts, JSON: hosts}
	return &session{Link: link, vault: new(Vault), entries: []entry{{secret, stand}}}, denials
}

func post(kind string, body io.Reader) *http.Request {
	return &http.Request{Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(body)}
}

// The server decodes what the guest meant, with the value for the placeholder and nothing else changed.
func FuzzPairs(f *testing.F) {
	f.Add("a=1&key="+stand+"&b=%2f+;", value)
	f.Add("hutch%5Fabcdefgh=x"+stand+stand, "a&b=c %")
	f.Add("a=%"+stand+"&b=%4"+stand+"&c=="+stand, "41414141")
	f.Fuzz(func(t *testing.T, query, text string) {
		s, _ := sessionFor(t, text)
		split := func(query string) []string { return strings.Split(strings.ReplaceAll(query, "=", "&=&"), "&") }
		before, after := split(query), split(s.swapPairs(query, inQuery))
		if len(before) != len(after) {
			t.Fatalf("%q became %q", before, after)
		}
		for i, part := range before {
			meant, err := url.QueryUnescape(part)
			got, _ := url.QueryUnescape(after[i])
			if swapped := err == nil && strings.Contains(meant, stand); swapped && got != strings.ReplaceAll(meant, stand, text) || !swapped && after[i] != part {
				t.Errorf("%q became %q", part, after[i])
			}
		}
	})
}

func FuzzJSONBody(f *testing.F) {
	f.Add(`"a `+stand+`"`, value)
	f.Add(`"\`+stand+`"`, "never")
	f.Add(`"\\`+stand+`"`, `é\",`)
	f.Add(stand, "1234")
	f.Fuzz(func(t *testing.T, body, text string) {
		s, _ := sessionFor(t, strings.ToValidUTF8(text, "?"))
		r := post(jsonType, strings.NewReader(body))
		if s.fillBody(r, &hold{session: s}) != nil {
			t.Skip("too large")
		}
		sent, _ := io.ReadAll(r.Body)
		if valid := json.Valid([]byte(body)); valid != json.Valid(sent) || !valid && string(sent) != body || r.ContentLength != int64(len(sent)) {
			t.Fatalf("%q became %q, of length %d", body, sent, r.ContentLength)
		}
		var meant, got string
		if json.Unmarshal([]byte(body), &meant) == nil && strings.Count(meant, stand) == strings.Count(body, stand) {
			if json.Unmarshal(sent, &got) != nil || got != strings.ReplaceAll(meant, stand, string(s.entries[0].Value)) {
				t.Errorf("%q became %q", body, sent)
			}
		}
	})
}

func TestAPlaceholderIsSeenAcrossReads(t *testing.T) {
	body := "some text, " + stand + " and " + stand
	readers := []io.Reader{iotest.OneByteReader(strings.NewReader(body))}
	for cut := range body {
		readers = append(readers, io.MultiReader(strings.NewReader(body[:cut]), strings.NewReader(body[cut:])))
	}
	for _, from := range readers {
		s, denials := sessionFor(t, value)
		r := post("text/plain", from)
		testenv.Check(t, s.fillBody(r, nil))
		if sent, _ := io.ReadAll(r.Body); string(sent) != body || len(*denials) != 1 {
			t.Errorf("sent %q, with %v", sent, *denials)
		}
	}
}

func TestHeldBodiesAreCapped(t *testing.T) {
	s, _ := sessionFor(t, value)
	other, own := &hold{session: s}, &hold{session: s}
	_, _ = other.Write(make([]byte, maxHeld-1))
	if r, ok := errors.AsType[*refusal](s.fillBody(post(formType, strings.NewReader("a=1")), own)); !ok || r.status != http.StatusServiceUnavailable {
		t.Errorf("got %v", r)
	}
	other.release()
	own.release()
	if left := s.vault.held.Load(); left != 0 {
		t.Errorf("%d bytes are still counted", left)
	}
}
