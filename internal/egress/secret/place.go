package secret

import (
	"net/url"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/sys/mask"
)

// A place is a part of a request, other than its headers, in which a placeholder may stand.
type place struct {
	key  string // that allows it, in a policy and in --secret; empty if nothing does
	name string
	cure string // if there is no key
}

var (
	inQuery     = place{key: "query", name: "a URL's query"}
	inForm      = place{key: "form", name: "a form body"}
	inJSON      = place{key: "json", name: "a JSON body"}
	inPath      = place{name: "a URL's path", cure: "send it in a header, or allow it in the query"}
	inOtherBody = place{name: "a body of this type", cure: "give one Content-Type, " + formType + " or " + jsonType + ", and no Content-Encoding"}
	inBadURL    = place{name: "a query or a form with a stray %", cure: "write that as %25"}
	inBadJSON   = place{name: "a JSON body that does not parse", cure: "mend the JSON, with the placeholder inside a string"}
)

// A Denial says that a request had a placeholder where its secret does not go.
type Denial struct {
	Reason string
	Allow  string // the argument of --secret that would allow it, if one would
}

func (e entry) hostsFor(p place) netrule.List {
	switch p {
	case inQuery:
		return e.Query
	case inForm:
		return e.Form
	case inJSON:
		return e.JSON
	}
	return nil
}

// allows reports whether one of the session's secrets may go in a place.
func (s *session) allows(e entry, p place) bool {
	return slices.ContainsFunc(e.hostsFor(p), s.Site.matches)
}

// withhold reports that a secret's placeholder is sent as it is.
func (s *session) withhold(e entry, p place) {
	d := Denial{Reason: "the secret " + e.Name + " is not put into " + p.name + ", so its placeholder was sent"}
	if p.key == "" {
		d.Reason += "; " + p.cure
	} else { // by a rule that it has, since the flag's host is also one for headers
		d.Allow = e.Name + ":" + p.key + "@" + e.Hosts[slices.IndexFunc(e.Hosts, s.Site.matches)].String()
	}
	s.Denied(d)
}

// withholdAll reports each secret whose placeholder is in text.
func (s *session) withholdAll(text string, p place) {
	for _, e := range s.entries {
		if strings.Contains(text, e.placeholder) {
			s.withhold(e, p)
		}
	}
}

// swap replaces the placeholders in text whose secrets may go in a place, and reports the others.
func (s *session) swap(text string, p place, escape func(string) string) string {
	for _, e := range s.entries {
		switch {
		case !strings.Contains(text, e.placeholder):
		case s.allows(e, p):
			text = strings.ReplaceAll(text, e.placeholder, escape(string(e.Value)))
		default:
			s.withhold(e, p)
		}
	}
	return text
}

// swapPairs is swap for a query or a form. Each name or value without a placeholder stays as the guest spelled it.
func (s *session) swapPairs(text string, p place) string {
	var out strings.Builder
	for text != "" {
		end := strings.IndexAny(text, "&=")
		if end < 0 {
			return out.String() + s.swapComponent(text, p)
		}
		out.WriteString(s.swapComponent(text[:end], p))
		out.WriteByte(text[end])
		text = text[end+1:]
	}
	return out.String()
}

func (s *session) swapComponent(text string, p place) string {
	if len(text) < minPlaceholder {
		return text
	}
	plain, err := url.QueryUnescape(text)
	if err != nil { // a % before the value would change its start, and so hide its echo
		s.withholdAll(text, inBadURL)
		return text
	}
	for _, e := range s.entries {
		if s.allows(e, p) && strings.Count(plain, e.placeholder) > strings.Count(text, e.placeholder) {
			text = mask.Percent(plain) // the placeholder has escapes, as that of a scrubbed link may
		}
	}
	return s.swap(text, p, mask.Percent)
}
