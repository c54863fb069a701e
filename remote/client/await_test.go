package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

const (
	running  = `{"status":"running","events":[],"cursor":0}`
	finished = `{"status":"completed","events":[],"cursor":0,"result":{"execId":"e","exitCode":0,"stdout":"pulled","stderr":"","durationMs":1}}`
)

// reply is one answer of a scripted agent. The zero value is a 503.
type reply struct {
	body, secret string
	age          time.Duration
}

func good(body string) reply { return reply{body: body, secret: "s"} }

// pipes is a listener without a network, so that tests can run on a fake clock.
type pipes struct {
	conns chan net.Conn
	once  sync.Once
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p *pipes) Close() error   { p.once.Do(func() { close(p.conns) }); return nil }
func (p *pipes) Addr() net.Addr { return &net.UnixAddr{} }

// scripted gives a client whose agent has no long polls and gives these replies, repeating the last.
func scripted(t *testing.T, replies ...reply) (c *client.Client, asked *[]time.Duration) {
	asked, listener, began := new([]time.Duration), &pipes{conns: make(chan net.Conn)}, time.Now()
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		next := replies[min(len(*asked), len(replies)-1)]
		*asked = append(*asked, time.Since(began))
		if key, err := wire.ParseKey(next.secret); err == nil {
			key.Sign(w.Header(), "e", []byte(next.body), time.Now().Add(-next.age))
		}
		if next.body == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, next.body)
	})}
	go func() { _ = server.Serve(listener) }()
	c, _ = client.New("s", func(context.Context) (net.Conn, error) {
		ours, theirs := net.Pipe()
		listener.conns <- theirs
		return ours, nil
	})
	t.Cleanup(func() {
		c.Close()
		_ = server.Close()
	})
	return c, asked
}

func events(seqs ...int) string {
	var list []wire.Event
	for _, seq := range seqs {
		list = append(list, wire.Event{Seq: int64(seq), Payload: []byte("{}")})
	}
	body, _ := json.Marshal(wire.Poll{Status: wire.Running, Events: list})
	return string(body)
}

func TestEventsComeOnceAndHolesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := scripted(t, good(events(1, 2)), good(events(1, 2)), good(events(2, 3)), good(events(7)), good(finished))
		var got []string
		_, err := c.Await(t.Context(), &client.Watch{ExecID: "e", Sink: func(_ context.Context, batch client.Batch) error {
			for _, event := range batch.Events {
				got = append(got, fmt.Sprint(event.Seq, "-", batch.Lost))
			}
			return nil
		}})
		if err != nil || fmt.Sprint(got) != "[1-0 2-0 3-0 7-3]" {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestAForgedOrStaleAnswerIsAHardCancel(t *testing.T) {
	for _, bad := range []reply{{body: finished, secret: "other"}, {body: finished, secret: "s", age: 301 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			c, _ := scripted(t, bad, good(finished))
			if result, err := c.Await(t.Context(), &client.Watch{ExecID: "e"}); !errors.Is(err, client.ErrForged) {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}
}

func TestOnlyDeadEndsAnUnavailableExec(t *testing.T) {
	verdict := strings.Replace(finished, `"exitCode":0`, `"exitCode":0,"syntheticFailure":{"reason":"sandbox-dead"}`, 1)
	for _, unavailable := range []reply{{}, {body: finished}, good(`{"execId":"e","exitCode":0}`), good(verdict)} {
		synctest.Test(t, func(t *testing.T) {
			c, asked := scripted(t, unavailable, unavailable, unavailable, good(running), unavailable)
			var after []int
			result, err := c.Await(t.Context(), &client.Watch{ExecID: "e", Dead: func(context.Context) (*wire.Failure, error) {
				after = append(after, len(*asked))
				return []*wire.Failure{nil, {Reason: "guess"}, {Reason: wire.SandboxOOMKilled}}[len(after)-1], []error{nil, io.EOF, nil}[len(after)-1]
			}})
			if err != nil || result.SyntheticFailure.Reason != wire.SandboxOOMKilled || result.ExitCode != nil || fmt.Sprint(after) != "[8 12 16]" {
				t.Errorf("got %+v, %v; the back end was asked after polls %v", result, err, after)
			}
		})
	}
}

func TestItAsksOnceMoreAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := scripted(t, good(finished))
		if result, err := c.Await(t.Context(), &client.Watch{ExecID: "e", Deadline: time.Now().Add(-time.Hour)}); err != nil || result.Stdout != "pulled" {
			t.Errorf("got %+v, %v", result, err)
		}
		c, asked := scripted(t, good(running))
		if _, err := c.Await(t.Context(), &client.Watch{ExecID: "e", Deadline: time.Now().Add(time.Minute), Callbacks: make(chan *wire.Result)}); err != client.ErrDeadline || fmt.Sprint(*asked) != "[0s 30s 1m0s]" {
			t.Errorf("got %v after polls at %v", err, *asked)
		}
	})
}

func TestCallbacksPromptAPullAndStandInForIt(t *testing.T) {
	for pulled, want := range map[reply]string{good(finished): "pulled", {}: "pushed"} {
		synctest.Test(t, func(t *testing.T) {
			c, asked := scripted(t, good(running), pulled)
			callbacks := make(chan *wire.Result, 1)
			time.AfterFunc(7*time.Second, func() { callbacks <- &wire.Result{ExecID: "e", ExitCode: new(0), Stdout: "pushed"} })
			if result, err := c.Await(t.Context(), &client.Watch{ExecID: "e", Callbacks: callbacks}); err != nil || result.Stdout != want || (*asked)[1] != 7*time.Second {
				t.Errorf("got %+v, %v after polls at %v", result, err, *asked)
			}
		})
	}
}

func TestTheDoor(t *testing.T) {
	const result = `{"execId":"e","exitCode":0}`
	for _, c := range []struct {
		path   string
		sent   reply
		status int
	}{
		{"/x/sandbox/e/complete", good(result), 204},
		{"/sandbox/e/event", good(`{"execId":"e","kind":"file-tree"}`), 204},
		{"/sandbox/e/complete", reply{body: result}, 401},
		{"/sandbox/e/complete", reply{body: result, secret: "other"}, 401},
		{"/sandbox/e/complete", reply{body: result, secret: "s", age: time.Hour}, 401},
		{"/sandbox/unknown/complete", good(result), 401},
		{"/sandbox/e/complete", good(`{"execId":"e","kind":"file-tree"}`), 400},
		{"/sandbox/e/complete", good(`null`), 400},
		{"/sandbox/e/complete", good(`{"execId":"e","exitCode":0,"syntheticFailure":{"reason":"sandbox-dead"}}`), 400},
		{"/sandbox/e/cancel", good(result), 404},
	} {
		delivered := false
		door := client.Door{
			Secret:  func(_ context.Context, id string) (string, error) { return map[string]string{"e": "s"}[id], nil },
			Deliver: func(context.Context, string, *wire.Result) error { delivered = true; return nil },
		}
		request, answer := httptest.NewRequest("POST", c.path, strings.NewReader(c.sent.body)), httptest.NewRecorder()
		if key, err := wire.ParseKey(c.sent.secret); err == nil {
			key.Sign(request.Header, "e", []byte(c.sent.body), time.Now().Add(-c.sent.age))
		}
		door.ServeHTTP(answer, request)
		if answer.Code != c.status || delivered != (c.status == 204) {
			t.Errorf("%s %+v: got %d, delivered %v", c.path, c.sent, answer.Code, delivered)
		}
	}
}
