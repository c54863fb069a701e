package egress

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
)

func TestWithPort(t *testing.T) {
	for arg, want := range map[string]string{
		"https://A.test./x?y":                 "a.test:443",
		`fetch("http://a.test:8080")`:         "a.test:8080",
		"--url=postgres://me:pw@a.test/db":    "a.test:5432",
		"http://a.test/1 http://a.test/2":     "a.test:80",
		"http://a.test https://a.test":        "a.test",
		"https://b.a.test https://*.test ://": "a.test",
		"a.test":                              "a.test",
	} {
		e := Entry{Target: "a.test", Hint: "--allow-net a.test"}.WithPort([]string{"curl", arg})
		if e.Target != want || e.Hint != "--allow-net "+want {
			t.Errorf("%s: %+v, want %s", arg, e, want)
		}
	}
	for _, e := range []Entry{{Target: "a.test"}, {Target: "a.test:22", Hint: "--allow-net a.test:22"}} {
		if got := e.WithPort([]string{"https://a.test"}); got != e {
			t.Errorf("%+v became %+v", e, got)
		}
	}
}

func TestStranded(t *testing.T) {
	secrets := []secret.Secret{{Name: "TOKEN", Hosts: fakenet.Rules(t, "a.test *.b.test")}}
	if got := Stranded(secrets, fakenet.Rules(t, "a.test:443")); len(got) != 1 || got[0].Hint != "--allow-net '*.b.test'" {
		t.Errorf("%+v", got)
	}
}

func TestUnrouted(t *testing.T) {
	args := []string{"http://192.0.2.1/a", "https://192.0.2.2", "http://127.0.0.1", "http://a.test", "http://169.254.0.1"}
	got := Unrouted(args, "no route to 192.0.2.1, 127.0.0.1, a.test or 169.254.0.1")
	if len(got) != 2 || got[0].Hint != "--allow-net 192.0.2.1:80" || got[1].Target != "169.254.0.1:80" || got[1].Hint != "" {
		t.Errorf("%+v", got)
	}
}
