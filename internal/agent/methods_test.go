//go:build linux

package agent_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// tapped copies what is written to a connection.
type tapped struct {
	net.Conn
	tap io.Writer
}

func (c tapped) Write(data []byte) (int, error) { return io.MultiWriter(c.tap, c.Conn).Write(data) }

func TestAStreamIsOpenedOnceAndOnlyWithTheSecret(t *testing.T) {
	t.Parallel()
	const greet rpc.Stream[string] = "/greet"
	table, accepted := rpc.Table{}, new(atomic.Int32)
	greet.Handle(table, func(_ context.Context, name string) (rpc.Talk, error) {
		accepted.Add(1)
		return func(conn net.Conn) { _, _ = io.WriteString(conn, "hello "+name) }, nil
	})
	p, _ := embed(t, agent.Config{Methods: table})
	var seen bytes.Buffer
	dial := func(context.Context) (net.Conn, error) {
		conn, err := net.Dial("tcp", p.address)
		return tapped{conn, &seen}, err
	}
	owner, _ := client.New(p.secret, dial)
	stream, err := greet.Open(t.Context(), owner, "Ada")
	testenv.Check(t, err)
	if said, _ := io.ReadAll(stream); string(said) != "hello Ada" {
		t.Fatalf("got %q", said)
	}

	request := seen.String()
	for _, replay := range []string{request, strings.Replace(request, "Upgrade: hutch\r\n", "", 1)} {
		conn, err := net.Dial("tcp", p.address)
		testenv.Check(t, err)
		_, _ = io.WriteString(conn, strings.Replace(replay, "Connection: Upgrade", "Connection: close", 1))
		if said, _ := io.ReadAll(conn); accepted.Load() != 1 {
			t.Errorf("a replay got %q", said)
		}
		_ = conn.Close()
	}

	stranger, _ := client.New("another secret", dial)
	_, wrong := greet.Open(t.Context(), stranger, "Ada")
	_, lacking := rpc.Stream[string]("/newer").Open(t.Context(), owner, "Ada")
	for status, err := range map[int]error{http.StatusUnauthorized: wrong, http.StatusNotImplemented: lacking} {
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != status {
			t.Errorf("got %v, want %d", err, status)
		}
	}
}
