package compile

import (
	"encoding/json"

	"github.com/hutch-sandbox/hutch/internal/guest/embedded"
	_ "github.com/hutch-sandbox/hutch/internal/guest/fetch" // in a guest, no initialiser runs after this package's
)

func init() { embedded.OfferCompiler(compileJSON) }

func compileJSON(request string) (string, error) {
	var req Request
	if err := json.Unmarshal([]byte(request), &req); err != nil {
		return "", err
	}
	bundle, err := json.Marshal(Compile(req))
	return string(bundle), err
}
