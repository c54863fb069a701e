package preview

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

// A program sends the traffic token in TokenHeader. A browser cannot, so it brings it once in the query, and gets cookies.
const (
	TokenHeader    = "E2B-Traffic-Access-Token"
	tokenParameter = "e2b-traffic-access-token"
	cookie         = "hutch-preview"
	// framedCookie is for a preview inside another site's page. Browsers keep such a one only from https and localhost.
	framedCookie = "hutch-preview-framed"
)

// Same compares a token with what was given for it, in a time that tells nothing.
func Same(token, given string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(given)) == 1
}

// pass is the value of the cookies: it opens one port, and does not give the token away.
func pass(box store.Sandbox, port uint16) string {
	mac := hmac.New(sha256.New, []byte(box.TrafficToken))
	_, _ = fmt.Fprint(mac, "preview ", port)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// Admit says whether a request may reach a sandbox's port. If not, it has been answered.
func Admit(w http.ResponseWriter, r *http.Request, box store.Sandbox, port uint16) bool {
	inQuery := Same(box.TrafficToken, r.URL.Query().Get(tokenParameter))
	switch {
	case inQuery && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html"): // a page could read its own address
		http.SetCookie(w, &http.Cookie{Name: cookie, Value: pass(box, port), Path: "/", HttpOnly: true, Secure: scheme(r) == "https", SameSite: http.SameSiteLaxMode})
		http.SetCookie(w, &http.Cookie{Name: framedCookie, Value: pass(box, port), Path: "/", HttpOnly: true, Secure: true, SameSite: http.SameSiteNoneMode, Partitioned: true})
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Location", strings.TrimSuffix("//"+r.Host+r.URL.EscapedPath()+"?"+withoutToken(r.URL.RawQuery), "?"))
		w.WriteHeader(http.StatusSeeOther)
		return false
	case inQuery, box.Settings.Previews.Public, Same(box.TrafficToken, r.Header.Get(TokenHeader)):
		return true
	}
	isPass := func(c *http.Cookie) bool { return isOwnCookie(c.Name) && Same(pass(box, port), c.Value) }
	if slices.ContainsFunc(r.Cookies(), isPass) && !isForged(r) {
		return true
	}
	http.Error(w, fmt.Sprintf("This preview is private. Send its sandbox's traffic token in the header %s, or open it once with ?%s=TOKEN.", TokenHeader, tokenParameter), http.StatusForbidden)
	return false
}

// isForged says whether another origin's page has had the browser send a request, other than to show this one. That may
// be another sandbox's preview, which counts as the same site.
func isForged(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" && origin != "null" {
		_, host, _ := strings.Cut(origin, "://")
		return !strings.EqualFold(host, r.Host)
	}
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		return r.Header.Get("Origin") == "null"
	}
	return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Mode") != "navigate"
}

// withoutToken leaves the rest of a query as it is spelt, since dev servers tell ?raw from ?raw=.
func withoutToken(query string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(part string) bool { return strings.HasPrefix(part, tokenParameter+"=") }), "&")
}

func isOwnCookie(name string) bool { return name == cookie || name == framedCookie }

// isOwnPair is [isOwnCookie] for text that begins with NAME=.
func isOwnPair(text string) bool {
	name, _, _ := strings.Cut(text, "=")
	return isOwnCookie(strings.TrimSpace(name))
}

func dropOwnCookies(header http.Header) {
	pairs := slices.DeleteFunc(strings.Split(strings.Join(header["Cookie"], "; "), ";"), isOwnPair)
	header.Del("Cookie")
	if rest := strings.TrimSpace(strings.Join(pairs, ";")); rest != "" {
		header.Set("Cookie", rest)
	}
}

var domainAttribute = regexp.MustCompile(`(?i);\s*domain\s*=[^;]*`)

// confineCookies keeps those that a guest sets to its own host.
func confineCookies(header http.Header) {
	lines := slices.DeleteFunc(header["Set-Cookie"], isOwnPair)
	header.Del("Set-Cookie")
	for _, line := range lines {
		header.Add("Set-Cookie", domainAttribute.ReplaceAllString(line, ""))
	}
}
