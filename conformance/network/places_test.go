//go:build linux

package network_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	scripts "github.com/hutch-sandbox/hutch/script"
)

// awkward has something to escape in each place.
const awkward = `Real+key/&=% "é"\~*`

// tokenEndpoint says where it found the real value, and echoes the request. It redirects each query once.
func tokenEndpoint(w http.ResponseWriter, r *http.Request) {
	if query := r.URL.Query(); query.Has("key") && !query.Has("again") {
		http.Redirect(w, r, r.URL.Path+"?again=1&"+query.Encode(), http.StatusFound)
		return
	}
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	var object struct{ Key string }
	_ = json.Unmarshal(body, &object)
	for place, got := range map[string]string{"query": r.URL.Query().Get("key"), "form": form.Get("key"), "json": object.Key} {
		if got == awkward {
			_, _ = fmt.Fprintf(w, "friend by %s: ", place)
		}
	}
	_, _ = fmt.Fprintln(w, r.RequestURI, string(body))
}

func TestSecretInEachPlaceWithEachClient(t *testing.T) {
	t.Parallel()
	needs(t)
	world.mount(t, "token", http.HandlerFunc(tokenEndpoint))
	options := hutch.SessionOptions{Secrets: map[string]string{"TOKEN": awkward}}
	for client, argv := range map[string][]string{
		"curl": sh(`u=https://api.test/token/; curl -sSL "$u?key=$TOKEN" && curl -sS --data-urlencode "key=$TOKEN" $u &&
			echo "{\"key\": \"$TOKEN\"}" | curl -sS --http1.1 -X POST -H 'Content-Type: application/json' -T - $u`),
		"node":     {"node", "--input-type=module", "-e", script("places.js")},
		"python3":  {"python3", "-c", script("places.py")},
		"embedded": nil,
	} {
		t.Run(client, func(t *testing.T) {
			p := withSecret("api.test", "api.test")
			try := func() outcome {
				if argv == nil {
					res, err := scripts.Run(t.Context(), newRunner(t, p), scripts.Script{Source: script("places.js"), SessionOptions: options})
					check(t, err)
					return outcome{res, t}
				}
				needs(t, client)
				cmd := newRunner(t, p).Command(t.Context(), argv[0], argv[1:]...)
				cmd.SessionOptions = options
				return finish(t, cmd)
			}
			const hint = "api.test:443 --secret TOKEN:%s@api.test"
			if o := try().denied(fmt.Sprintf(hint, "query"), fmt.Sprintf(hint, "form"), fmt.Sprintf(hint, "json")); strings.Contains(o.Stdout, "friend") {
				t.Error(o)
			}
			s := &p.Secrets[0]
			s.Query, s.Form, s.JSON = s.Hosts, s.Hosts, s.Hosts
			if o := try().prints("friend by query").prints("friend by form").prints("friend by json"); strings.Contains(o.Stdout, "Real") {
				t.Error(o)
			}
		})
	}
}
