package browser

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// origin is the scheme, host and port of a web URL.
type origin struct {
	text, host string
	port       uint16
}

// originOf reads an http or https URL. It looks no further than the authority, because browsers allow
// paths that net/url does not. Where Chromium reads a URL otherwise, its reading is judged again.
func originOf(url string) (o origin, ok bool) {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme = strings.ToLower(scheme); scheme != "http" && scheme != "https" {
		return o, false
	}
	rest = rest[:strings.IndexAny(rest+"/", `/?#\`)]
	rest = rest[strings.LastIndexByte(rest, '@')+1:]
	host, port := rest, ""
	if i := strings.LastIndexByte(rest, ':'); i > strings.LastIndexByte(rest, ']') {
		host, port = rest[:i], rest[i+1:]
	}
	n, err := strconv.ParseUint(cmp.Or(port, map[string]string{"http": "80", "https": "443"}[scheme]), 10, 16)
	return origin{scheme + "://" + rest, strings.Trim(host, "[]"), uint16(n)}, err == nil && host != ""
}

// checkOrigin decides on a request before it is made. The proxy holds the origins by itself; checking here as
// well keeps the page that was shown, and gives a refusal its words.
func checkOrigin(rules egress.Rules, url string) error {
	o, ok := originOf(url)
	if !ok {
		return fail(codeOrigin, "%q is refused: the browser opens only whole http:// and https:// URLs", advice.Clip(url, maxText))
	}
	if refusal := rules.Check(o.host, o.port); refusal != nil {
		return refuseOrigin(o.text, refusal, o.text)
	}
	return nil
}

// checkReadOnly refuses a request that may write.
func checkReadOnly(method, url string) error {
	if method != "GET" && method != "HEAD" && method != "OPTIONS" {
		return refuseWrite("a " + method + " request to " + url)
	}
	return nil
}

func refuseOrigin(what string, refusal *egress.Refusal, cure string) error {
	if refusal.Rule == "" {
		return fail(codeOrigin, "%s is refused: %s", advice.Clip(what, maxText), refusal.Reason)
	}
	origin := advice.Origin.To(advice.Clip(cure, maxText))
	return fail(codeOrigin, "%s is refused: %s; the host can allow it with %v", advice.Clip(what, maxText), refusal.Reason, origin)
}

func refuseWrite(what string) error {
	return fail(codeReadOnly, "%s is refused: this run may only read; the host can raise its effect ceiling to write", advice.Clip(what, maxText))
}

// unexplained is a failure to load a page, for which Chromium has given no reason.
type unexplained struct{ error }

func (u unexplained) Unwrap() error { return u.error }

// unreachable says why a page could not be loaded. reason is Chromium's, if it gave one.
func (s *session) unreachable(url, reason string) error {
	o, _ := originOf(url)
	err := s.proxy.failure(o.host, o.port)
	if refusal, ok := errors.AsType[*egress.Refusal](err); ok {
		return refuseOrigin(o.text, refusal, refusal.Rule)
	} else if err != nil {
		reason = err.Error()
	}
	const format = "%s did not load: %s; check the URL, and that its server is up"
	if reason == "" {
		return unexplained{fail(codeNavigation, format, advice.Clip(url, maxText), "the browser shows an error page")}
	}
	return fail(codeNavigation, format, advice.Clip(url, maxText), reason)
}

// intercept lets a paused request go on, or fails it. The caller holds s.mu.
func (s *session) intercept(e *event) {
	err := checkOrigin(s.rules, e.Request.URL)
	if err == nil && s.proxy.writing().Err() != nil {
		err = checkReadOnly(e.Request.Method, e.Request.URL)
	}
	if err == nil || builtIn(e.Request.URL) {
		s.conn.post("", "Fetch.continueRequest", params{"requestId": e.RequestID})
		return
	}
	reason := "BlockedByClient"
	if t := s.tabByID(e.FrameID); t != nil && e.ResourceType == "Document" {
		reason = "Aborted" // which shows no error page
		s.refuseNavigation(t, err)
	} else {
		s.note(err.Error())
	}
	s.conn.post("", "Fetch.failRequest", params{"requestId": e.RequestID, "errorReason": reason})
}

// builtIn reports whether a URL is of Chromium's own parts, such as its PDF viewer. Chromium lets no web
// page open those.
func builtIn(url string) bool {
	return strings.HasPrefix(url, "chrome://resources/") || strings.HasPrefix(url, "chrome-extension://")
}
