package egress

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
)

func rulesOf(t testing.TB, allow, deny string) Rules {
	return Rules{Allow: fakenet.Rules(t, allow), Deny: fakenet.Rules(t, deny)}
}

// verdict is "yes", "never", or the rule that would help.
func verdict(r *Refusal) string {
	switch {
	case r == nil:
		return "yes"
	case r.Rule == "":
		return "never"
	}
	return r.Rule
}

func TestAddressRules(t *testing.T) {
	for _, c := range []struct{ allow, deny, to, direct, resolved string }{
		{"a.test", "", "192.0.2.1:443", "192.0.2.1:443", "yes"},
		{"*", "", "192.0.2.1:443", "yes", "yes"},
		{"*", "", "10.0.0.1:443", "10.0.0.1:443", "10.0.0.1:443"},
		{"*", "", "[::ffff:127.0.0.1]:80", "127.0.0.1:80", "127.0.0.1:80"},
		{"*", "", "[64:ff9b::10.0.0.1]:80", "[64:ff9b::a00:1]:80", "[64:ff9b::a00:1]:80"},
		{"10.0.0.0/8:443", "", "10.0.0.1:443", "yes", "yes"},
		{"10.0.0.0/8:443", "", "10.0.0.1:80", "10.0.0.1:80", "10.0.0.1:80"},
		{"localhost:80", "", "[::1]:80", "yes", "yes"},
		{"*", "192.0.2.0/24", "192.0.2.1:443", "never", "never"},
		{"*", "192.0.2.0/24", "[64:ff9b::192.0.2.1]:443", "never", "never"},
		{"10.0.0.0/8", "*:25", "10.0.0.1:25", "never", "never"},
		{"* 0.0.0.0/0 169.254.169.254", "", "169.254.169.254:80", "never", "never"},
		{"* ::/0 0.0.0.0/0", "", "[::ffff:169.254.169.254]:80", "never", "never"},
		{"* ::/0", "", "[64:ff9b::a9fe:a9fe]:80", "never", "never"},
		{"* ::/0", "", "[fd00:ec2::254]:80", "never", "never"},
		{"0.0.0.0/0", "", "0.0.0.0:80", "never", "never"},
	} {
		r, to := rulesOf(t, c.allow, c.deny), netip.MustParseAddrPort(c.to)
		if direct, resolved := verdict(r.CheckAddr(to)), verdict(r.CheckResolved(to)); direct != c.direct || resolved != c.resolved {
			t.Errorf("%+v: got %s and %s", c, direct, resolved)
		}
	}
}

func TestNameRules(t *testing.T) {
	r := rulesOf(t, "*.a.test b.test:22 c.test:443", "x.a.test y.a.test:443 c.test:400-500")
	for name, want := range map[string]string{
		"w.a.test": "yes yes", "x.a.test": "never never", "y.a.test": "yes never",
		"b.test": "yes b.test:443", "c.test": "never never", "a.test": "a.test a.test:443",
	} {
		if got := verdict(r.CheckQuery(name)) + " " + verdict(r.CheckName(name, 443)); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}

// The screen may pass too much, but never too little.
func TestRoutesPassWhatIsAllowed(t *testing.T) {
	for _, allow := range []string{"", "*", "*:80 10.0.0.0/8", "0.0.0.0/0:80 ::/0:443", "a.test"} {
		f := newFilter(t, fakenet.New(t), Config{Rules: rulesOf(t, allow, "10.9.0.0/16 192.0.2.9:80")})
		_, routes := f.Routes()
		for text := range strings.FieldsSeq("192.0.2.1:80 192.0.2.9:80 192.0.2.9:81 10.0.0.1:80 10.9.0.1:80 192.168.0.1:80 " +
			"169.254.169.254:80 [2001:db8::1]:80 [fd00::1]:443 [fe80::1]:443") {
			to, passed := netip.MustParseAddrPort(text), false
			for _, r := range routes {
				if r.To.Contains(to.Addr()) && r.First <= to.Port() && to.Port() <= r.Last {
					passed = r.Pass
					break
				}
			}
			if allowed := f.cfg.Rules.CheckAddr(to) == nil; passed != allowed {
				t.Errorf("allow %q: %s is allowed %v, passed %v", allow, to, allowed, passed)
			}
		}
	}
}
