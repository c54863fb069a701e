package netrule

import (
	"net/netip"
	"strings"
	"testing"
)

var spellings = map[string]string{
	"*": "*", "*:443": "*:443", "example.com:*": "example.com", "example.com:1-65535": "example.com",
	" API.Example.COM.:443 ": "api.example.com:443", "*.Example.org.": "*.example.org",
	"bücher.example": "xn--bcher-kva.example", "*.BÜCHER.example:80-90": "*.xn--bcher-kva.example:80-90",
	"my_db": "my_db", "r3---sn.example": "r3---sn.example", "LocalHost:5432": "localhost:5432",
	"https://user:pw@Example.com/a/b?c=d@e#f": "example.com:443", "http://example.com:8080/": "example.com:8080",
	"git+ssh://git@example.com/a.git": "example.com:22", "https://*.example.com": "*.example.com:443",
	"http://[::1]/": "[::1]:80", "tcp://db:99": "db:99", `https://a.example\@b.example`: "a.example:443",
	"10.0.0.1/32": "10.0.0.1", "10.1.2.3/16:5432": "10.1.0.0/16:5432", "2001:DB8::1": "2001:db8::1",
	"[2001:db8::1]": "2001:db8::1", "[2001:db8::1]:22": "[2001:db8::1]:22", "fd00::/8": "fd00::/8",
	"fd00::/8:53": "[fd00::/8]:53", "[fd00::]/8:53": "[fd00::/8]:53", "[fd00::/8]:53": "[fd00::/8]:53",
	"::ffff:10.0.0.1": "10.0.0.1", "::ffff:10.0.0.0/104": "10.0.0.0/8",
}

func must(t testing.TB, text string) Rule {
	t.Helper()
	r, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestParse(t *testing.T) {
	for text, want := range spellings {
		if got := must(t, text).String(); got != want {
			t.Errorf("Parse(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestParseErrorsShowTheForm(t *testing.T) {
	for text, cause := range map[string]string{
		"": "missing", ":443": "missing", "a.com:": "port", "a.com:0": "port", "a.com:65536": "port",
		"a.com:https": "port", "a.com:9-1": "lower", "a.*.com": "wildcard", "*a.com": "wildcard",
		".a.com": "subdomains", "a..com": "each part", "a b": "cannot hold", "a.com,b.com": "cannot hold",
		"a.com/path": "path", "10.0.0.0/33": "prefix length", "127.1": "four decimal", "010.0.0.1": "four decimal",
		"2130706433": "four decimal", "0x7f000001": "four decimal", "*.10.0.0.1": "four decimal",
		"[::1": "brackets", "[a.com]:1": "brackets", "fe80::1%eth0": "zone", ":::::": "IPv6", "\xff": "international",
		"odd://u:hunter2@a.com": "needs a port", strings.Repeat("a.", 200): "too long", strings.Repeat("a", 3000): "longer",
	} {
		_, err := Parse(text)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), forms) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%.40q): %v; want %q, the forms, and no password", text, err, cause)
		}
	}
	if _, err := ParseList(make([]string, MaxRules+1)); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("too many rules: %v", err)
	}
}

func TestCovers(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true: {
			"* a.com", "* *.a.com:1", "* 8.8.8.0/24", "* 2606:4700::/32", "* *:443", "a.com a.com:443",
			"*.a.com b.c.a.com", "*.a.com *.b.a.com", "a.com:1-9 a.com:2-3", "10.0.0.0/8 10.1.0.0/16:5",
			"localhost 127.0.0.1:5", "localhost [::1]:5",
		},
		false: {
			"* localhost", "* 10.0.0.1", "* 0.0.0.0/0", "* 8.0.0.0/6", "* ::/0", "* 2002::/16", "* 127.0.0.1",
			"*:443 *", "a.com:443 a.com", "*.a.com a.com", "*.a.com ba.com", "a.com *.a.com", "*.b.a.com *.a.com",
			"a.com:1-9 a.com:9-10", "10.1.0.0/16 10.0.0.0/8", "0.0.0.0/0 a.com", "0.0.0.0/0 *", "::/0 10.0.0.1",
			"127.0.0.1 localhost", "localhost 127.0.0.2",
		},
	} {
		for _, pair := range pairs {
			outer, inner, _ := strings.Cut(pair, " ")
			if got := must(t, outer).Covers(must(t, inner)); got != want {
				t.Errorf("%s covers %s = %v", outer, inner, got)
			}
		}
	}
	if (Rule{}).Covers(Rule{}) || must(t, "*").Covers(Rule{}) {
		t.Error("the zero Rule takes part in covering")
	}
}

func TestOverlaps(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true:  {"a.com a.com:443", "*:443 a.com", "*.a.com:1-9 b.a.com:9-10", "localhost:5 127.0.0.0/8", "* 8.8.8.8"},
		false: {"a.com:80 a.com:443", "*.a.com a.com", "* localhost", "* 10.0.0.1", "a.com 0.0.0.0/0"},
	} {
		for _, pair := range pairs {
			a, b, _ := strings.Cut(pair, " ")
			if must(t, a).Overlaps(must(t, b)) != want || must(t, b).Overlaps(must(t, a)) != want {
				t.Errorf("%s overlaps %s: want %v", a, b, want)
			}
		}
	}
}

func TestMatch(t *testing.T) {
	l := List{must(t, "*.a.com:443"), must(t, "10.0.0.0/8:80-81"), must(t, "*:22")}
	if !l.MatchName("x.a.com", 443) || l.MatchName("x.a.com", 80) || l.MatchName("a.com", 443) || l.MatchName("localhost", 22) {
		t.Error("names match wrongly")
	}
	for to, want := range map[string]bool{
		"10.0.0.1:81": true, "[::ffff:10.0.0.1]:80": true, "10.0.0.1:82": false, "8.8.8.8:22": true, "10.0.0.1:22": false,
	} {
		if got := l.MatchAddr(netip.MustParseAddrPort(to)); got != want {
			t.Errorf("MatchAddr(%s) = %v", to, got)
		}
	}
}

func TestScopeOf(t *testing.T) {
	for want, addrs := range map[Scope]string{
		Public:   "8.8.8.8 172.32.0.1 2606:4700::1 64:ff9b::8.8.8.8 ::ffff:8.8.8.8 2002:808:808::1",
		Private:  "10.0.0.1 172.31.0.1 192.168.0.1 100.64.0.1 198.18.0.1 fd00::1 fec0::1 64:ff9b::10.0.0.1 2002:a00:1::1 64:ff9b:1::8.8.8.8",
		Loopback: "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1",
		Forbidden: "0.0.0.0 :: 169.254.169.254 fe80::1%eth0 224.0.0.1 ff02::1 100.100.100.200 168.63.129.16 fd00:ec2::254 " +
			"::ffff:169.254.169.254 ::169.254.169.254 ::ffff:0:a9fe:a9fe 64:ff9b::a9fe:a9fe 64:ff9b:1::a9fe:a9fe " +
			"64:ff9b:1:a9fe:a9:fe00:: 2002:a9fe:a9fe:: 2001:0:808:808::5601:5601 2606:4700::5efe:a9fe:a9fe 64:ff9b::127.0.0.1",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if got := ScopeOf(netip.MustParseAddr(addr)); got != want {
				t.Errorf("ScopeOf(%s) = %d, want %d", addr, got, want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(r.String()); err != nil || again != r || !r.Covers(again) {
			t.Fatalf("%q became %q, and then %q (%v)", text, r, again, err)
		}
	})
}
