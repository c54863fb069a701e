package bridge

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// stalledResult is not encoded until its channel is closed.
type stalledResult struct{ started, proceed chan struct{} }

func (r stalledResult) MarshalJSON() ([]byte, error) {
	close(r.started)
	<-r.proceed
	return []byte("1"), nil
}

func TestEncodingABulkyAnswerHoldsUpNoOther(t *testing.T) {
	stalled := stalledResult{make(chan struct{}), make(chan struct{})}
	client, _ := pair(t, func(ctx context.Context, req Request) (any, error) {
		if req.Method == "bulky" {
			return Bulky{stalled}, nil
		}
		return echo(ctx, req)
	}, Limits{})
	var bulky sync.WaitGroup
	bulky.Go(func() {
		if got, err := client.Call(t.Context(), "bulky", nil); err != nil || string(got) != "1" {
			t.Errorf("got %s, %v", got, err)
		}
	})
	<-stalled.started
	_, err := client.Call(t.Context(), "echo", 1)
	close(stalled.proceed)
	bulky.Wait()
	testenv.Check(t, err)
}

func TestOnlyWholeFramesComeBetweenTheChunksOfABulkyAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		long := strings.Repeat(`"`, MaxFrame/2)
		ours, theirs := net.Pipe()
		server := New(t.Context(), ours, func(context.Context, Request) (any, error) { return Bulky{long}, nil }, Limits{})
		defer server.Close()
		_, err := io.WriteString(theirs, `{"jsonrpc":"2.0","id":1,"method":"m"}`+"\n")
		testenv.Check(t, err)
		in := newReader(theirs, Limits{}.withDefaults())
		synctest.Wait() // the first chunk is on its way
		go func() {
			_ = server.Notify(t.Context(), "short", nil)
			_ = server.Notify(t.Context(), "long", long)
		}()
		synctest.Wait()
		for _, want := range []string{"short", "", "long"} {
			m, err := in.next()
			testenv.Check(t, err)
			if m.method != want || want != "short" && Text(m.result)+Text(m.params) != long {
				t.Fatalf("got the message %q, of %d bytes; want %q", m.method, m.size, want)
			}
		}
	})
}
