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

func TestBridgeClosesAsAReadBegins(t *testing.T) {
	for range 500 {
		b, err := newBridge()
		testenv.Check(t, err)
		giveUp, reading := time.AfterFunc(20*time.Second, b.handed), make(chan struct{})
		go func() {
			close(reading)
			_, _ = b.Read(make([]byte, 1))
		}()
		<-reading
		testenv.Check(t, b.Close())
		if !giveUp.Stop() {
			t.Fatal("Close lasted until the other end was closed")
		}
		b.handed()
	}
}
