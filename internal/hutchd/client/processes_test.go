package client

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestInputWaitsForAProcessThatIsSlowToRead(t *testing.T) {
	var writes []string
	keys := map[string]bool{}
	takes := func(most int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			data, _ := io.ReadAll(r.Body)
			writes, keys[r.FormValue("key")] = append(writes, string(data)+" "+r.FormValue("close")), true
			_, _ = fmt.Fprintf(w, `{"taken":%d}`, min(most, len(data)))
		}
	}
	p := serving(t, takes(2), takes(0), takes(9)).NewProcess("m", api.ProcessRequest{})
	testenv.Check(t, p.Feed(t.Context(), strings.NewReader("abcde")))
	if got := strings.Join(writes, ","); got != "abcde false,cde false,cde false, true" || len(keys) != len(writes) {
		t.Errorf("got %q, with %d keys", got, len(keys))
	}
}

func TestAProcessThatHasStartedIsNeverStartedAgain(t *testing.T) {
	var methods []string
	sends := func(events string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			methods = append(methods, r.Method)
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, events)
		}
	}
	const attached = "event: attached\ndata: {}\n\n"
	p := serving(t, sends(""), sends(attached), sends(attached+"event: exit\ndata: {\"code\":3}\n\n")).NewProcess("m", api.ProcessRequest{})
	exit, err := p.Run(t.Context(), api.ProcessStream{Attached: func(int) {}})
	if got := strings.Join(methods, " "); got != "POST POST GET" || exit.Code != 3 || err != nil {
		t.Errorf("got %q, %+v, %v", got, exit, err)
	}
}
