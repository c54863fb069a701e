//go:build linux

package agent_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestInputWithoutAnOffsetIsAppended(t *testing.T) {
	t.Parallel()
	p := start(t)
	id := p.submit(wire.Request{Command: []string{"cat"}, OpenStdin: true})
	for _, line := range []string{"first\n", "two\n", "two\n", "0123456789\n"} {
		p.routed("POST", "/stdin?exec="+id, line, http.StatusOK)
	}
	p.routed("POST", "/stdin?close=true&exec="+id, "", http.StatusOK)
	if got := p.await(id).Stdout; got != "first\ntwo\ntwo\n0123456789\n" {
		t.Errorf("got %q", got)
	}
}

func TestConcurrentAppendsArriveWhole(t *testing.T) {
	t.Parallel()
	p := start(t)
	for name, agent := range map[string]*client.Client{"new": p.Client, "released": p.asReleased()} {
		id := p.submit(wire.Request{Command: []string{"cat >" + name}, OpenStdin: true})
		piece := func(i int) []byte { return bytes.Repeat([]byte{'a' + byte(i)}, 1+i*wire.MaxChunk/2) }
		var places [6]int64
		var appends sync.WaitGroup
		for i := range places {
			appends.Go(func() {
				at, taken, err := agent.AppendStdin(t.Context(), id, piece(i), false)
				if err != nil || taken != int64(len(piece(i))) {
					t.Errorf("%s: append %d: took %d, %v", name, i, taken, err)
				}
				places[i] = at
			})
		}
		appends.Wait()
		end, _, err := agent.AppendStdin(t.Context(), id, nil, true)
		testenv.Check(t, err)
		p.await(id)
		got, _ := os.ReadFile(p.dir + "/" + name)
		for i, at := range places {
			if int64(len(got)) != end || !bytes.HasPrefix(got[at:], piece(i)) || bytes.Count(got, piece(i)[:1]) != len(piece(i)) {
				t.Errorf("%s: append %d is not whole at %d of %d", name, i, at, len(got))
			}
		}
	}
}

func TestARepeatedAppendWritesNothing(t *testing.T) {
	t.Parallel()
	p := start(t)
	id := p.submit(wire.Request{Command: []string{"cat"}, OpenStdin: true})
	for _, step := range []struct{ query, body, answer string }{
		{"append=a&more=true", "12", `{"at":0,"taken":2}`},
		{"append=a&more=true", "12", `{"at":0,"taken":2}`},
		{"append=a&offset=2", "3", `{"at":0,"taken":3}`},
		{"append=b", "12", `{"at":3,"taken":2}`},
		{"append=a&offset=2", "3", `{"at":0,"taken":3}`},
		{"append=c&close=true", "!", `{"at":5,"taken":1}`},
		{"append=c&close=true", "!", `{"at":5,"taken":1}`},
	} {
		if got := p.routed("POST", "/stdin/append?exec="+id+"&"+step.query, step.body, http.StatusOK); got != step.answer {
			t.Errorf("%s: got %s", step.query, got)
		}
	}
	if got := p.await(id).Stdout; got != "12312!" {
		t.Errorf("got %q", got)
	}
}

func TestAnAppendThatIsCutShortSaysHowFarItCame(t *testing.T) {
	t.Parallel()
	p := start(t)
	id := p.submit(wire.Request{Command: []string{"dd bs=1 count=1 of=began; until [ -e go ]; do sleep 0.01; done; wc -c"}, OpenStdin: true})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for began := []byte(nil); len(began) == 0 && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			began, _ = os.ReadFile(p.dir + "/began")
		}
	}()
	_, taken, err := p.AppendStdin(ctx, id, make([]byte, 2*wire.MaxChunk), true)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("took %d, %v", taken, err)
	}
	testenv.Check(t, os.WriteFile(p.dir+"/go", nil, 0o644))
	at, _, err := p.AppendStdin(t.Context(), id, []byte("x"), true)
	if got := strings.TrimSpace(p.await(id).Stdout); err != nil || at != taken || got != fmt.Sprint(taken) {
		t.Errorf("took %d, the next began at %d (%v), and the command counted %s", taken, at, err, got)
	}
}
