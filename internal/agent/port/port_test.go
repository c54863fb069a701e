package port

import (
	"context"
	"errors"
	"net"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
)

func TestAGuestThatNeverReadsHoldsItsConnectionsOnlyForAWhile(t *testing.T) {
	s := &service{open: make(chan struct{}, 1), patience: 10 * time.Millisecond}
	s.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		if address != "127.0.0.1:80" {
			return nil, syscall.ECONNREFUSED
		}
		ours, guests := net.Pipe()
		t.Cleanup(func() { _ = guests.Close() })
		return ours, nil
	}
	wantRefusal := func(port uint16, status int) {
		t.Helper()
		_, err := s.accept(t.Context(), Request{port})
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != status {
			t.Fatalf("got %v, want status %d", err, status)
		}
	}
	wantRefusal(81, http.StatusBadGateway) // which takes no place
	talk, err := s.accept(t.Context(), Request{80})
	testenv.Check(t, err)
	wantRefusal(80, http.StatusTooManyRequests)

	ours, hosts := net.Pipe()
	go talk(ours)
	_, err = hosts.Write([]byte("unread"))
	testenv.Check(t, err, hosts.Close())
	testenv.Eventually(t, "the end of the connection", func() bool { return len(s.open) == 0 })
}
