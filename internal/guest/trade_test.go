package guest

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// A script that has broken out of its engine can write to the bridge. By then the trade has ended.
func TestARunningScriptCannotTrade(t *testing.T) {
	var stream bytes.Buffer
	trade := &Trade{Offer: []byte("old")}
	send := func(method, params string) error {
		return trade.serve(&stream, bridge.Request{Method: method, Params: json.RawMessage(params)})
	}
	testenv.Check(t, send(wire.MethodTake, "null"), send(wire.MethodKeep, `"bmV3"`))
	if kept := trade.Kept(); kept != nil {
		t.Errorf("%q was kept before its end", kept)
	}
	testenv.Check(t, send(wire.MethodKeep, "null"))
	for _, method := range []string{wire.MethodKeep, wire.MethodTake} {
		if err := send(method, `"ZXZpbA=="`); !errors.Is(err, errTrade) {
			t.Errorf("%s after the end gave %v", method, err)
		}
	}
	if string(trade.Kept()) != "new" || stream.String() != "old\n" {
		t.Errorf("the host kept %q, and sent %q", trade.Kept(), &stream)
	}
}
