//go:build linux

package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// postEvents delivers an exec's events in order. A caller that copies the output is also told when there
// is more, by a message that is not in the ring.
func (a *Agent) postEvents(e *exec, id string) {
	var told wire.Sizes
	for since := int64(0); a.life.Err() == nil; {
		poll := e.await(a.life, since, func(now wire.Poll) bool { return len(now.Events) > 0 || e.copied && now.Sizes != told })
		switch {
		case len(poll.Events) > 0:
			since = poll.Events[0].Seq
			a.post(id, "event", func() []byte { return poll.Events[0].Payload })
		case poll.Result != nil:
			return
		default:
			told = poll.Sizes
			a.post(id, "event", func() []byte {
				body, _ := json.Marshal(map[string]any{"execId": id, "kind": "output", "timestamp": time.Now().Unix()})
				return body
			})
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// postResult delivers an exec's result, without waiting for its events.
func (a *Agent) postResult(e *exec, id string) {
	if poll := e.await(a.life, 1<<62, func(wire.Poll) bool { return false }); poll.Result != nil {
		a.post(id, "complete", func() []byte { // made for each attempt, since it may be large
			body, _ := json.Marshal(e.complete(id, poll.Result))
			return body
		})
	}
}

// post tries until the receiver answers with a status below 500, or the agent ends.
func (a *Agent) post(id, kind string, makeBody func() []byte) {
	target := strings.TrimRight(a.config.Callback, "/") + "/sandbox/" + idInPath(id) + "/" + kind
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 30*time.Second) {
		body := makeBody()
		request, err := http.NewRequestWithContext(a.life, http.MethodPost, target, bytes.NewReader(body))
		if err != nil {
			a.config.Log.Error("cannot make a callback", "error", err)
			return
		}
		request.Header.Set("Content-Type", "application/json")
		a.config.Key.Sign(request.Header, id, body, time.Now())
		response, err := a.callback.Do(request)
		if err == nil {
			_ = response.Body.Close()
			if response.StatusCode < 300 {
				return
			}
			err = errors.New(response.Status)
		}
		if a.life.Err() != nil {
			return
		}
		a.config.Log.Warn("a callback failed", "exec", id, "kind", kind, "error", err)
		if response != nil && response.StatusCode < 500 {
			return
		}
		select {
		case <-time.After(pause):
		case <-a.life.Done():
			return
		}
	}
}

// idInPath writes an id as it is, since receivers of the protocol match it without decoding. It escapes only what
// a path cannot hold, and the dots and slashes of an id that could be taken for another route.
func idInPath(id string) string {
	plain := "-_~!$&'()*+,;=:@[]"
	if !misleads(id) {
		plain += "./"
	}
	var path strings.Builder
	for _, c := range []byte(id) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte(plain, c) >= 0 {
			path.WriteByte(c)
		} else {
			fmt.Fprintf(&path, "%%%02X", c)
		}
	}
	return path.String()
}

// misleads says whether id has a segment that a router would clean away, or take for the end of the route.
func misleads(id string) bool {
	for i, segment := range strings.Split(id, "/") {
		segment, _, _ = strings.Cut(segment, ";") // some servers drop what follows
		if segment == "" || segment == "." || segment == ".." || i > 0 && (segment == "event" || segment == "complete") {
			return true
		}
	}
	return false
}
