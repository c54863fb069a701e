//go:build linux

package e2b

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/agent/interpreter"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// bodyReader is as much of a Host as a cell needs.
type bodyReader struct{ Host }

func (bodyReader) ReadJSON(r *http.Request, _ int64) ([]byte, error) { return io.ReadAll(r.Body) }

// postCell sends a cell to an agent whose end of it is talk. It gives the answer, and a way to drain the server.
func postCell(t *testing.T, talk rpc.Talk) (_ *http.Response, drain func()) {
	secret, methods := rand.Text(), rpc.Table{}
	key, _ := wire.ParseKey(secret)
	interpreter.Execute.Handle(methods, func(context.Context, interpreter.Cell) (rpc.Talk, error) { return talk, nil })
	served, err := agent.New(agent.Config{Key: key, Dir: t.TempDir(), Spool: t.TempDir(), Methods: methods})
	testenv.Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { _ = served.Serve(t.Context(), listener) })
	t.Cleanup(serving.Wait)
	reached, err := client.New(secret, func(context.Context) (net.Conn, error) { return net.Dial("tcp", listener.Addr().String()) })
	testenv.Check(t, err)

	cancels := make(chan context.CancelCauseFunc, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancelCause(context.WithValue(r.Context(), visitKey{}, &visit{agent: reached}))
		cancels <- cancel
		if err := (&Handler{Host: bodyReader{}}).execute(w, r.WithContext(ctx)); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	response, err := http.Post(server.URL, "application/json", strings.NewReader(`{"code": "", "context_id": "a"}`))
	testenv.Check(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response, func() { (<-cancels)(ErrDraining) }
}

func TestOnlyAClientsLeavingInterruptsItsCell(t *testing.T) {
	for _, drained := range []bool{false, true} {
		heard := make(chan string)
		response, drain := postCell(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, "{}\n")
			sent, _ := io.ReadAll(io.LimitReader(conn, 1))
			heard <- string(sent)
		})
		lines := bufio.NewReader(response.Body)
		_, err := lines.ReadString('\n')
		testenv.Check(t, err)
		want := string(interpreter.Interrupt)
		if drained {
			want = ""
			drain()
			if rest, err := io.ReadAll(lines); err != nil || !strings.Contains(string(rest), "ServerStopping") {
				t.Errorf("the client was told %q, %v", rest, err)
			}
		}
		_ = response.Body.Close()
		if got := <-heard; got != want {
			t.Errorf("drained %v: the agent got %q, want %q", drained, got, want)
		}
	}
}

func TestEventsThatAreCutShortDoNotPassForACellsEnd(t *testing.T) {
	long := strings.Repeat("a", 1<<20)
	for events, whole := range map[string]bool{long + "\n" + interpreter.End: true, "{}\n": false, long + interpreter.End: false} {
		response, _ := postCell(t, func(conn net.Conn) { _, _ = io.WriteString(conn, events) })
		if got, err := io.ReadAll(response.Body); string(got) != events || (err == nil) != whole {
			t.Errorf("got %d of %d bytes, and %v", len(got), len(events), err)
		}
	}
}
