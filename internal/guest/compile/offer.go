package compile

import (
	"encoding/json"
	"runtime"

	"github.com/hutch-sandbox/hutch/internal/guest/embedded"
	_ "github.com/hutch-sandbox/hutch/internal/guest/fetch" // in a guest, no initialiser runs after this package's
)

func init() { embedded.OfferCompiler(compileJSON) }

func compileJSON(request string) (string, error) {
	var req Request
	if err := json.Unmarshal([]byte(request), &req); err != nil {
		return "", err
	}
	if req.Packages != "" { // a guest starts with one processor, and packages may have thousands of files
		runtime.GOMAXPROCS(min(runtime.NumCPU(), 4))
	}
	bundle, err := json.Marshal(Compile(req))
	return string(bundle), err
}
