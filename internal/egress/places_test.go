package egress

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
)

const (
	awkward  = `Real+key/&=% "é"\~*`
	formType = "application/x-www-form-urlencoded"
	jsonType = "application/json"
)

// places says where it found the real value, and echoes all that it was sent.
func places(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	switch r.URL.Path {
	case "/moved": // Query encodes anew
		http.Redirect(w, r, "/?"+r.URL.Query().Encode()+"&back="+url.QueryEscape(r.URL.RequestURI()), http.StatusTemporaryRedirect)
		return
	case "/next":
		_, _ = io.WriteString(w, "https://"+r.Host+"/?"+r.URL.RawQuery)
		return
	}
	var object map[string]string
	var form url.Values
	if r.Header.Get("Content-Type") == formType {
		form, _ = url.ParseQuery(string(body))
	}
	_ = json.Unmarshal(body, &object)
	for _, place := range [][2]string{{"query", r.URL.Query().Get("key")}, {"form", form.Get("key")}, {"json", object["key"]}} {
		if place[1] == awkward {
			w.Header().Add("Found", place[0])
		}
	}
	w.Header().Set("Framing", fmt.Sprint(r.ContentLength == int64(len(body)), r.ContentLength < 0))
	again, _ := json.Marshal(object)
	_, _ = fmt.Fprintf(w, "%s %.200s %s %.200s", r.RequestURI, body, again, form.Encode())
}

// eachPlaces has a secret that all.test gets in every place, query.test in a query, and headers.test in headers alone.
func eachPlaces(t *testing.T, test func(*secretWorld, *http.Client)) {
	for _, version := range []int{1, 2} {
		w := newSecretWorld(t)
		names, all := "all.test query.test headers.test", fakenet.Rules(t, "all.test")
		for name := range strings.FieldsSeq(names) {
			w.Name(name, "192.0.2.2")
		}
		w.HTTP("192.0.2.2:443", places, strings.Fields(names)...)
		w.HTTP("192.0.2.2:80", places)
		w.guest = guest{t, newFilter(t, w.Net, Config{Rules: rulesOf(t, names, ""), Secrets: []secret.Secret{{
			Name: "KEY", Value: awkward, Hosts: fakenet.Rules(t, names), Query: fakenet.Rules(t, "all.test query.test"), Form: all, JSON: all,
		}}})}
		bundle, env, err := w.f.Guest("/ca.pem")
		must(t, err)
		w.roots.AppendCertsFromPEM(bundle)
		w.placeholder = strings.TrimPrefix(env[len(env)-1], "KEY=")
		test(w, w.client(version))
	}
}

// post sends a body, with the placeholder for each $ in it and in the URL. It checks that nothing shows the value.
func (w *secretWorld) post(c *http.Client, to, kind, body string, chunked bool) (*http.Response, string) {
	w.t.Helper()
	r, err := http.NewRequest("POST", strings.ReplaceAll(to, "$", w.placeholder), strings.NewReader(strings.ReplaceAll(body, "$", w.placeholder)))
	must(w.t, err)
	r.Header.Set("Content-Type", kind)
	if chunked {
		r.ContentLength = -1
		r.Header.Set("Expect", "100-continue")
	}
	res, err := c.Do(r)
	must(w.t, err)
	text := w.text(res.Body)
	if shown := fmt.Sprint(res.Request.URL, res.Header, text); strings.Contains(shown, "Real") {
		w.t.Errorf("the guest saw %s", shown)
	}
	return res, text
}

func TestASecretGoesOnlyInItsPlaces(t *testing.T) {
	eachPlaces(t, func(w *secretWorld, client *http.Client) {
		for _, c := range []struct{ url, kind, body, found, denial string }{
			{"https://all.test/?a=%2f&key=$", formType, "a=b+c&key=$", "query form", ""},
			{"https://all.test", jsonType + "; charset=utf-8", `{"key": "$"}`, "json", ""},
			{"https://all.test", "application/vnd.api+json", `{"key": "$"}`, "json", ""},
			{"https://query.test/?key=$", jsonType, `{"key": "$"}`, "query", "JSON body, so its placeholder was sent --secret KEY:json@query.test"},
			{"https://query.test", formType, "key=$", "", "--secret KEY:form@query.test"},
			{"https://headers.test/?key=$", formType, "a=1", "", "--secret KEY:query@headers.test"},
			{"https://all.test/bot$/send", formType, "a=1", "", "path, so its placeholder was sent; send it in a header"},
			{"https://all.test", "text/plain", `{"key": "$"}`, "", "give one Content-Type"},
			{"https://all.test", jsonType, `{"key": $}`, "", "does not parse"},
			{"https://all.test", formType, "key=%$", "", "stray %"},
		} {
			for _, chunked := range []bool{false, true} {
				res, _ := w.post(client, c.url, c.kind, c.body, chunked)
				var denials []string
				for _, d := range w.f.TakeReport().Denials {
					denials = append(denials, d.Reason+" "+d.Hint)
				}
				if strings.Join(res.Header["Found"], " ") != c.found || res.Header.Get("Framing") != fmt.Sprint(!chunked, chunked) ||
					len(denials) != min(len(c.denial), 1) || !strings.Contains(fmt.Sprint(denials), c.denial) {
					t.Errorf("%+v, chunked %v: got %v, with %q", c, chunked, res.Header, denials)
				}
			}
		}
		if res, _ := w.post(w.client(1), "http://all.test/?key=$", formType, "key=$", false); res.Header["Found"] != nil {
			t.Error("it went over plain HTTP")
		}
		w.wasDenied("all.test:80 --secret KEY@all.test:80")
	})
}

func TestScrubbedLinksCanBeFollowed(t *testing.T) {
	eachPlaces(t, func(w *secretWorld, c *http.Client) {
		redirected, _ := w.post(c, "https://query.test/moved?key=$", formType, "", false)
		_, next := w.post(c, "https://query.test/next?key=$", formType, "", false)
		paged, _ := w.post(c, next, formType, "", false)
		if redirected.Header.Get("Found") != "query" || paged.Header.Get("Found") != "query" {
			t.Errorf("%s gave %v, and %s gave %v", redirected.Request.URL, redirected.Header, next, paged.Header)
		}
	})
}

func TestALargeBodyPassesWithoutASecret(t *testing.T) {
	eachPlaces(t, func(w *secretWorld, c *http.Client) {
		fill := func(n int) string { return "a=" + strings.Repeat("a", n) }
		for _, chunked := range []bool{false, true} {
			for body, status := range map[string]int{
				fill(secret.MaxBody-100) + "&key=$": http.StatusOK, fill(2 * secret.MaxBody): http.StatusOK,
				"key=$&" + fill(secret.MaxBody): http.StatusRequestEntityTooLarge, fill(2*secret.MaxBody) + "&key=$": http.StatusRequestEntityTooLarge,
			} {
				res, text := w.post(c, "https://all.test", formType, body, chunked)
				denials := w.f.TakeReport().Denials
				if refused := status != http.StatusOK; res.StatusCode != status || refused != strings.Contains(fmt.Sprint(denials), "more than 1 MiB") {
					t.Errorf("%s, %d bytes, chunked %v: got %s %.200s, with %v", res.Proto, len(body), chunked, res.Status, text, denials)
				}
			}
		}
	})
}
