package egress

import (
	"bufio"
	"errors"
	"net/http"
	"testing"
)

func TestRestrictStaysWithinTheCeiling(t *testing.T) {
	g := allowing(t, echoNet(t), "*.test:80", "b.test")
	for _, wider := range []string{"*", "a.test", "a.example:80", "192.0.2.1:80"} {
		if err := g.f.Restrict(rulesOf(t, "a.test:80 "+wider, "")); !errors.Is(err, ErrBeyondCeiling) {
			t.Errorf("%s: %v", wider, err)
		}
	}
	g.echoes(g.dial("a.test:80"), "a refusal changes nothing")

	must(t, g.f.Restrict(Rules{}))
	if addr := g.f.From(0).Lookup("a.test"); addr.IsValid() {
		t.Errorf("with no network, a name resolves to %s", addr)
	}
	must(t, g.f.Restrict(rulesOf(t, "a.test:80 b.test:80", "")))
	g.echoes(g.dial("a.test:80"), "widened again")
	if addr := g.f.From(0).Lookup("b.test"); addr.IsValid() {
		t.Errorf("the ceiling's deny rule is lost: %s", addr)
	}
}

func TestRestrictClosesWhatItNoLongerAllows(t *testing.T) {
	const request = "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n"
	for _, c := range []struct {
		before, address, allow, deny string
		stays                        bool
	}{
		{"*.test", "a.test:80", "a.test b.test", "c.test", true},
		{"*", "192.0.2.1:80", "192.0.2.1", "192.0.2.2", true},
		{"*.test", "a.test:80", "", "", false},
		{"*.test", "a.test:80", "b.test", "", false},
		{"*.test", "a.test:80", "*.test", "192.0.2.0/24", false}, // its address
		{"*.test", "a.test:80", "a.test", "", false},             // the site that it named
		{"*", "192.0.2.1:80", "*", "b.test", false},              // which nobody had read
	} {
		t.Run(c.before+" to "+c.allow+" but "+c.deny, func(t *testing.T) {
			g := allowing(t, echoNet(t), c.before, "")
			conn := g.dial(c.address)
			g.echoes(conn, request)
			must(t, g.f.Restrict(rulesOf(t, c.allow, c.deny)))
			if c.stays {
				g.echoes(conn, request)
			} else {
				g.isReset(conn)
			}
		})
	}
}

func TestRestrictEndsAConnectionThatCarriesSecrets(t *testing.T) {
	w := newSecretWorld(t)
	conn := w.dial("api.test:8080")
	w.says(conn, "HEAD / HTTP/1.1\r\nHost: api.test:8080\r\nX-Key: "+w.placeholder+"\r\n\r\n")
	if answer, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil || answer.Header.Get("Friend") != "true" {
		t.Fatalf("got %+v, %v", answer, err)
	}
	must(t, w.f.Restrict(rulesOf(t, "other.test", "")))
	w.isReset(conn)
}
