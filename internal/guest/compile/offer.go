package compile

import (
	"encoding/json"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
	"github.com/hutch-sandbox/hutch/internal/guest/builtin/compress"
	"github.com/hutch-sandbox/hutch/internal/guest/builtin/crypto"
	"github.com/hutch-sandbox/hutch/internal/guest/builtin/datetime"
	"github.com/hutch-sandbox/hutch/internal/guest/builtin/locale"
	"github.com/hutch-sandbox/hutch/internal/guest/builtin/text"
	"github.com/hutch-sandbox/hutch/internal/guest/embedded"
	_ "github.com/hutch-sandbox/hutch/internal/guest/fetch" // in a guest, no initialiser runs after this package's
)

// Naming the sets here touches none of their code, where an initialiser in each would page some in at every start.
func init() {
	builtin.Offer("bytes", text.BytesFunctions)
	builtin.Offer("charset", text.CharsetFunctions)
	builtin.Offer("compress", compress.Functions)
	builtin.Offer("crypto", crypto.Functions)
	builtin.Offer("datetime", datetime.Functions)
	builtin.Offer("locale", locale.Functions)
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
