//go:build linux

package agent

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func openInput(t *testing.T) *input {
	in, err := newInput(wire.Request{OpenStdin: true})
	testenv.Check(t, err)
	t.Cleanup(in.close)
	return in
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestAnAppenderThatDiesLosesItsTurn(t *testing.T) {
	t.Parallel()
	in := openInput(t)
	_, _ = in.append(t.Context(), "dead", appendPart{data: []byte("ha"), more: true})
	if _, refused := in.append(briefly(t), "next", appendPart{data: []byte("!")}); refused != inputBusy {
		t.Fatalf("in the middle of another append: %v", refused)
	}
	in.heldUntil = in.heldUntil.Add(-appendHold)
	if done, refused := in.append(t.Context(), "next", appendPart{data: []byte("!")}); refused != nil || done.At != 2 {
		t.Fatalf("after the hold: %+v, %v", done, refused)
	}
	if _, refused := in.append(t.Context(), "dead", appendPart{offset: 2, data: []byte("lf")}); refused == nil || refused.status != http.StatusConflict {
		t.Errorf("the rest, too late: %v", refused)
	}
	_, _ = in.abort(t.Context(), "overtaken")
	if _, refused := in.append(t.Context(), "overtaken", appendPart{data: []byte("?")}); refused == nil {
		t.Error("a part was taken after its abort")
	}
	_, _ = in.appendOnce(t.Context(), nil, true)
	if got, _ := io.ReadAll(in.guest); string(got) != "ha!" {
		t.Errorf("got %q", got)
	}
}

func TestInputWithoutAnOffsetIsNotCutInSilence(t *testing.T) {
	t.Parallel()
	if done, refused := openInput(t).appendOnce(briefly(t), make([]byte, wire.MaxBody), false); refused == nil {
		t.Errorf("nobody reads, yet got %+v", done)
	}
}
