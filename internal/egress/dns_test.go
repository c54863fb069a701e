package egress

import (
	"fmt"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
)

func TestDNSAsksNobody(t *testing.T) {
	n := fakenet.New(t)
	g := allowing(t, n, "*.a.test:443", "no.a.test")
	for _, c := range []struct {
		name    string
		kind    dnsmessage.Type
		code    dnsmessage.RCode
		answers int
	}{
		{"Data.A.test", dnsmessage.TypeA, dnsmessage.RCodeSuccess, 1},
		{"data.a.test", dnsmessage.TypeAAAA, dnsmessage.RCodeSuccess, 0},
		{"data.a.test", dnsmessage.TypeTXT, dnsmessage.RCodeSuccess, 0},
		{"localhost", dnsmessage.TypeA, dnsmessage.RCodeSuccess, 1},
		{"no.a.test", dnsmessage.TypeA, dnsmessage.RCodeNameError, 0},
		{"b.test", dnsmessage.TypeA, dnsmessage.RCodeNameError, 0},
		{"b.test", dnsmessage.TypeTXT, dnsmessage.RCodeNameError, 0},
		{"\x1b[2J.a.test", dnsmessage.TypeA, dnsmessage.RCodeNameError, 0},
		{"1.2.0.192.in-addr.arpa", dnsmessage.TypePTR, dnsmessage.RCodeNameError, 0},
	} {
		m := ask(t, g.f, c.name, c.kind)
		if m.RCode != c.code || len(m.Answers) != c.answers || m.Questions[0].Name.String() != c.name+"." {
			t.Errorf("%+v: %v", c, m.GoString())
		}
	}
	g.wasDenied("no.a.test, b.test --allow-net b.test")
	if lookups, dials := n.Seen(); lookups+dials != "" {
		t.Errorf("looked up %q, dialed %q", lookups, dials)
	}
}

func TestNamesAndDenialsAreCapped(t *testing.T) {
	f := allowing(t, fakenet.New(t), "*", "").f
	answered := 0
	for i := range MaxNames + MaxReported + 5 {
		answered += len(ask(t, f, fmt.Sprintf("n%d.test", i), dnsmessage.TypeA).Answers)
	}
	r := f.TakeReport()
	if answered != MaxNames || len(f.names.byAddr) != MaxNames || len(r.Denials) != MaxReported || r.Omitted != 5 {
		t.Errorf("%d answers, %d denials, %d omitted", answered, len(r.Denials), r.Omitted)
	}
	if len(ask(t, f, "n0.test", dnsmessage.TypeA).Answers) != 1 {
		t.Error("a known name no longer resolves")
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(query("a.test", dnsmessage.TypeA))
	filter := allowing(f, fakenet.New(f), "a.test", "").f
	f.Fuzz(func(t *testing.T, query []byte) {
		if answer := filter.Answer(query, 0); len(answer) > 512 || len(filter.names.byName) > 1 {
			t.Errorf("answered %q; names %v", answer, filter.names.byName)
		}
	})
}
