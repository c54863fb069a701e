package drafts

import (
	"os"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/layer"
)

// TestMain gives the tests one store, so that they can run in parallel.
func TestMain(m *testing.M) {
	store, err := os.MkdirTemp("", "hutch-store")
	if err == nil {
		err = os.Setenv(layer.Variable, store)
	}
	if err != nil {
		panic(err)
	}
	defer func() { _ = layer.RemoveAll(store) }()
	m.Run()
}
