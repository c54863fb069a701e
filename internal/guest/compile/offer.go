package compile

import (
	"encoding/json"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
	"github.com/hutch-sandbox/hutch/internal/guest/embedded"

	// In a guest, no initialiser runs after this package's.
	_ "github.com/hutch-sandbox/hutch/internal/guest/builtin/compress"
	_ "github.com/hutch-sandbox/hutch/internal/guest/builtin/crypto"
	_ "github.com/hutch-sandbox/hutch/internal/guest/builtin/datetime"
	_ "github.com/hutch-sandbox/hutch/internal/guest/builtin/locale"
	_ "github.com/hutch-sandbox/hutch/internal/guest/builtin/text"
	_ "github.com/hutch-sandbox/hutch/internal/guest/fetch"
)

func init() {
	builtin.Offer("compile", func() builtin.Functions { return builtin.Functions{"fingerprint": fingerprint} })
	embedded.OfferCompiler(compileJSON)
}

func compileJSON(request string) (string, error) {
	var req Request
	if err := json.Unmarshal([]byte(request), &req); err != nil {
		return "", err
	}
	bundle, err := json.Marshal(Compile(req))
	return string(bundle), err
}
