package testenv

import (
	"testing"
	"time"
)

// Eventually waits for done. Its limit only keeps a broken test from hanging, and measures nothing.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}
