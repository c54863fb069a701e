package browser

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// routes are the ways in which a page reaches the URL `to`. Each gives a promise of its end.
var routes = map[string]string{
	"fetch":  `fetch(to, {mode: "no-cors"})`,
	"image":  `ended(Object.assign(new Image, {src: to}))`,
	"script": `ended(add("script", {src: to}))`,
	"frame":  `ended(add("iframe", {src: to}))`,
	"bounce": `fetch("/redirect?to=" + to, {mode: "no-cors"})`,
	"events": `ended(new EventSource(to))`,
	"socket": `ended(new WebSocket(to.replace("http", "ws")))`,
	"beacon": `navigator.sendBeacon(to)`,
	"link":   `["preconnect", "dns-prefetch", "prefetch"].map(rel => add("link", {rel, href: to}))`,
	"worker": `ended(new Worker(js("fetch(TO, {mode: 'no-cors'}).finally(() => postMessage(0))", to)))`,
	"shared": `ended(new SharedWorker(js("onconnect = e => fetch(TO, {mode: 'no-cors'}).finally(() => e.ports[0].postMessage(0))", to)).port)`,
	"service": `navigator.serviceWorker.register(js("oninstall = e => e.waitUntil(fetch(TO, {mode: 'no-cors'}))", to), {scope: "/" + Math.random()})
		.then(r => new Promise(done => r.installing.onstatechange = done))`,
}

// everyRoute gives a page that takes each route to each site, at the path of the route's name.
func everyRoute(sites ...*site) string {
	page := `<body><script>
		const ended = x => new Promise(done => x.onload = x.onerror = x.onmessage = done);
		const add = (tag, props) => document.body.appendChild(Object.assign(document.createElement(tag), props));
		const js = (source, to) => "/js?source=" + encodeURIComponent(source.replace("TO", JSON.stringify(to)));
		Promise.allSettled([`
	for _, s := range sites {
		for name, route := range routes {
			page += fmt.Sprintf("(to => %s)(%q),\n", route, s.URL+"/"+name)
		}
	}
	return page + `]).then(() => add("p", {textContent: "All tried"}))</script>`
}

func TestOrigins(t *testing.T) {
	home, friend, stranger := newSite(t), newSite(t), newSite(t)
	b := newBrowser(t, home.URL, friend.URL, "friend.test")
	run := func(name string, test func(d driver)) {
		t.Run(name, func(t *testing.T) {
			test(driver{t, b})
			if stranger.connections() > 0 {
				t.Fatal("the origin that is not listed was reached")
			}
		})
	}
	cure := "Config.Origins: " + stranger.URL

	run("navigations", func(d driver) {
		for name, markUp := range map[string]string{
			"link":   `<a href="%s">Go</a>`,
			"bounce": `<a href="/redirect?to=%s">Go</a>`,
			"form":   `<form action="%s"><button>Go</button></form>`,
			"assign": `<button onclick="location = '%s'">Go</button>`,
			"blank":  `<a target=_blank href="%s">Go</a>`,
			"open":   `<button onclick="window.open('%s')">Go</button>`,
		} {
			url := home.page(fmt.Sprintf(markUp, stranger.URL) + strings.Replace(fmt.Sprintf(markUp, friend.URL+"/go-"+name), "Go", "Control", 1))
			d.open(url)
			d.refused("act", d.click("Go"), codeOrigin, cure)
			if got := d.call("currentTarget", nil); got.URL != url {
				d.Errorf("%s: the refusal left the browser at %s", name, got.URL)
			}
			got := d.call("act", d.click("Control"))
			if !friend.got("GET /go-"+name) || !strings.HasPrefix(got.URL, friend.URL) {
				d.Errorf("%s: the control led to %s", name, got.URL)
			}
			if got.PopUp {
				d.call("act", params{"kind": "close"})
			}
		}
		d.refused("act", navigate(stranger.URL), codeOrigin, cure)
		d.refused("act", navigate(home.URL+"/redirect?to="+stranger.URL), codeOrigin, cure)
	})

	run("a name needs its private address listed", func(d driver) {
		d.open(named(friend.URL))
		d.refused("act", navigate(named(stranger.URL)), codeOrigin, "Config.Origins: "+stranger.Listener.Addr().String())
	})

	run("files and downloads", func(d driver) {
		file := filepath.Join(d.TempDir(), "note.txt")
		testenv.Check(d, os.WriteFile(file, []byte("private"), 0o600))
		for _, url := range []string{"file://" + file, " FILE://" + file, "chrome://version", "javascript:alert(1)", "data:text/html,x", "view-source:" + home.URL} {
			d.refused("act", navigate(url), codeOrigin, "only whole http")
		}
		home.mux.HandleFunc("/file.zip", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Disposition", "attachment") })
		d.refused("act", navigate(home.URL+"/file.zip"), codeDownload, "downloads are refused")
		url := home.page(`<a href="file://` + file + `">File</a><iframe src="file://` + file + `"></iframe><a href=/file.zip>Zip</a>`)
		d.open(url)
		d.call("act", d.click("File"))
		if page := d.call("getScreenTree", nil); strings.HasPrefix(page.URL, "file:") || strings.Contains(page.Tree, "private") {
			d.Errorf("the file is shown: %+v", page)
		}
		d.open(url)
		d.refused("act", d.click("Zip"), codeDownload, "downloads are refused")
		if saved, _ := filepath.Glob(filepath.Join(b.live.process.dir, "Downloads", "*")); len(saved) > 0 {
			d.Errorf("saved: %v", saved)
		}
	})

	subRequests := func(d driver) (notes string) {
		friend.mu.Lock()
		friend.requests = nil
		friend.mu.Unlock()
		notes = fmt.Sprint(d.open(home.page(everyRoute(stranger, friend))).Notes, d.sees("All tried").Notes)
		for name := range routes {
			testenv.Eventually(d.T, "the control of "+name, func() bool { return friend.got("GET /"+name) || friend.got("POST /"+name) || name == "link" })
		}
		return notes
	}
	run("sub-requests", func(d driver) {
		if notes := subRequests(d); !strings.Contains(notes, cure) || !strings.Contains(notes, "WebSocket") {
			d.Errorf("the notes are %s", notes)
		}
	})

	run("the proxy holds without interception", func(d driver) {
		testenv.Check(d, b.live.conn.call(d.Context(), "", "Fetch.disable", nil, nil))
		subRequests(d)
		d.refused("act", navigate(home.URL+"/redirect?to="+stranger.URL), codeOrigin, "no rule allows it")
	})
}

func TestJudge(t *testing.T) {
	b, err := New(Config{
		Origins:  []string{"https://example.com", "*.example.org", "169.254.0.0/16", "[::1]:8080"},
		Deny:     []string{"admin.example.org"},
		Chromium: os.Args[0],
	})
	testenv.Check(t, err)
	for request, want := range map[string]string{
		"GET https://example.com/100%":           "",
		"GET HTTPS://u:p@Example.com:443?a@b":    "",
		"HEAD http://www.example.org:8000":       "",
		"GET http://[::1]:8080/":                 "",
		"POST https://example.com/":              codeReadOnly,
		"DELETE https://example.com/":            codeReadOnly,
		"GET http://example.com/":                codeOrigin,
		"GET https://example.com:8443/":          codeOrigin,
		"GET https://example.com:99999/":         codeOrigin,
		"GET https://example.com.example.net/":   codeOrigin,
		"GET https://example.com@example.net/":   codeOrigin,
		`GET https://example.net\@example.com/`:  codeOrigin,
		"GET https://admin.example.org/":         codeOrigin,
		"GET http://169.254.169.254/":            codeOrigin,
		"GET http://[::ffff:169.254.169.254]/":   codeOrigin,
		"GET http://2852039166/":                 codeOrigin,
		"GET http://10.0.0.1/":                   codeOrigin,
		"GET http://[::1]/":                      codeOrigin,
		"GET example.com":                        codeOrigin,
		"GET https://":                           codeOrigin,
		"GET javascript://example.com:443/%0a1;": codeOrigin,
	} {
		method, url, _ := strings.Cut(request, " ")
		if err := cmp.Or(checkOrigin(b.network.Rules, url), checkReadOnly(method, url)); codeOf(err) != want {
			t.Errorf("%s: got %v, want %q", request, err, want)
		}
	}
}
