package guest

import (
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// A Trade is the host's side of [wire.MethodTake] and [wire.MethodKeep]. It never looks into the bytes: QuickJS
// doesn't verify bytecode, so they are as dangerous as native code, and only a guest may load them.
type Trade struct {
	// Offer is what an earlier guest gave for the same script.
	Offer []byte

	mu    sync.Mutex
	got   []byte
	taken bool
	ended bool
}

var errTrade = errors.New("the guest traded compiled bytes out of turn")

// serve hears one notification. The guest ends the trade before it runs anything, so a script has no part in it.
func (t *Trade) serve(stream io.Writer, req bridge.Request) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended || req.Method == wire.MethodTake && t.taken {
		return errTrade
	}
	if req.Method == wire.MethodTake {
		t.taken = true
		if _, err := stream.Write(t.Offer); err != nil {
			return err
		}
		_, err := io.WriteString(stream, "\n")
		return err
	}
	var piece []byte
	if json.Unmarshal(req.Params, &piece) != nil || len(t.got)+len(piece) > wire.MaxCompiled {
		t.got, t.ended = nil, true
		return errTrade
	}
	t.got, t.ended = append(t.got, piece...), piece == nil
	return nil
}

// Kept gives the bytes that the guest compiled, if it has sent all of them.
func (t *Trade) Kept() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		return nil
	}
	return t.got
}
