package testenv

import "testing"

// NeverEncoded gives a value that fails the test if it is encoded as JSON. Beside an oversized value, it shows
// that the refusal came first.
func NeverEncoded(t testing.TB) any { return tripwire{t} }

type tripwire struct{ t testing.TB }

func (w tripwire) MarshalJSON() ([]byte, error) {
	w.t.Error("a value was encoded, although it is too large")
	return []byte("null"), nil
}
