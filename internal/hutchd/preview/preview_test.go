package preview

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

var box = store.Sandbox{ID: "iabc", Machine: "m-1", AccessToken: "ACCESS-TOKEN", TrafficToken: "TRAFFIC-TOKEN"}

const host = "3000-iabc.localhost:7878"

// request has headers that alternate between name and value.
func request(method, target string, headers ...string) *http.Request {
	r := httptest.NewRequest(method, "http://"+host+target, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return r
}

func TestHostsOfPreviews(t *testing.T) {
	for name, want := range map[string]int{
		host: 3000, "3000-IABC.LocalHost.": 3000, "70000-iabc.localhost": 0,
		"localhost:7878": -1, "iabc.localhost": -1, "x.3000-iabc.localhost": -1, "3000-iabc.localhost.example": -1, "3000-iabcxlocalhost": -1, "": -1,
	} {
		id, port, ok := Domain("localhost:80").Parse(name)
		if ok != (want >= 0) || ok && (id != "iabc" || int(port) != want) {
			t.Errorf("%s: got %q, %d, %v", name, id, port, ok)
		}
	}
}

func TestAPrivatePreviewNeedsItsToken(t *testing.T) {
	first := httptest.NewRecorder()
	if Admit(first, request("GET", "//evil.test/a?raw&"+tokenParameter+"=TRAFFIC-TOKEN", "Accept", "text/html"), box, 3000) {
		t.Error("a page is shown with the token in its address")
	}
	if got := first.Header().Get("Location"); got != "//"+host+"//evil.test/a?raw" {
		t.Errorf("it leads to %s", got)
	}
	given := first.Result().Cookies()[0]
	pass := given.Name + "=" + given.Value
	if !given.HttpOnly || given.Domain != "" || strings.Contains(pass, box.TrafficToken) {
		t.Errorf("the cookie is %v", given)
	}
	const sibling = "http://3000-iother.localhost:7878"
	for _, c := range []struct {
		r    *http.Request
		port uint16
		want bool
	}{
		{request("GET", "/"), 3000, false},
		{request("GET", "/", TokenHeader, "wrong"), 3000, false},
		{request("GET", "/", TokenHeader, "TRAFFIC-TOKEN"), 3000, true},
		{request("POST", "/?"+tokenParameter+"=TRAFFIC-TOKEN"), 3000, true},
		{request("GET", "/", "Cookie", pass), 3000, true},
		{request("GET", "/", "Cookie", pass), 3001, false},
		{request("GET", "/", "Cookie", cookie+"=tossed; "+pass), 3000, true},
		{request("POST", "/", "Cookie", pass, "Origin", "http://"+host), 3000, true},
		{request("GET", "/", "Cookie", pass, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"), 3000, true},
		{request("GET", "/", "Cookie", pass, "Origin", sibling, "Upgrade", "websocket"), 3000, false},
		{request("GET", "/", "Cookie", pass, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "no-cors"), 3000, false},
		{request("POST", "/", "Cookie", pass, "Origin", "null", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "navigate"), 3000, false},
	} {
		if got := Admit(httptest.NewRecorder(), c.r, box, c.port); got != c.want {
			t.Errorf("%s %s on %d with %v: got %v", c.r.Method, c.r.URL, c.port, c.r.Header, got)
		}
	}
}

func TestAGuestSeesNoTokenAndSetsOnlyItsOwnCookies(t *testing.T) {
	guest := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{"a=1; DOMAIN = localhost; Path=/", cookie + "=spoilt"}
		seen, _ := httputil.DumpRequest(r, false)
		_, _ = w.Write(seen)
	}))
	defer guest.Close()
	proxy := NewProxy(func(text string) bool { return text == "TENANT-TOKEN" })
	proxy.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", guest.Listener.Addr().String())
	}
	answer := httptest.NewRecorder()
	proxy.Serve(answer, request("GET", "/x?raw&"+tokenParameter+"=TRAFFIC-TOKEN",
		TokenHeader, "TRAFFIC-TOKEN", "X-Access-Token", "ACCESS-TOKEN", "Authorization", "Bearer TENANT-TOKEN", "Referer", "http://a/?t=TRAFFIC-TOKEN",
		"X-API-Key", "the-guests-own", "Cookie", "a=1; "+framedCookie+"=TOKEN; b=2",
	), box, 3000, nil, func(err error) { t.Error(err) })
	seen := answer.Body.String()
	for _, want := range []string{"GET /x?raw HTTP", "Host: " + host, "the-guests-own", "Cookie: a=1; b=2"} {
		if !strings.Contains(seen, want) || strings.Contains(seen, "TOKEN") {
			t.Fatalf("the guest saw %s", seen)
		}
	}
	if got := strings.Join(answer.Header()["Set-Cookie"], "|"); got != "a=1; Path=/" {
		t.Errorf("it has set %s", got)
	}
}
