package windows

import (
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// The test keeps the guest's ends open, as a process that had got hold of them would.
func TestBridgeEndsAfterAHangUp(t *testing.T) {
	b, err := newBridge()
	testenv.Check(t, err)
	defer func() { _ = b.Close() }()
	giveUp := time.AfterFunc(20*time.Second, b.handed)
	_, err = syscall.Write(b.theirs[1], []byte("last words"))
	testenv.Check(t, err)
	b.hangUp()
	if got, err := io.ReadAll(b); string(got) != "last words" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
	if !giveUp.Stop() {
		t.Fatal("the read lasted until the other end was closed")
	}
	b.handed()
}
