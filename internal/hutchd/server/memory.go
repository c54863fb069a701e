package server

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sys/budget"
)

const (
	// roomPatience is how long a request waits for room in its tenant's budget.
	roomPatience = 10 * time.Second
	// readers is how many of a tenant's answers are read from the database at once, and so are not yet counted.
	readers = 4
)

// usage is what one tenant has of this host at the moment.
type usage struct {
	// Its budget has three shares, so that no kind of work waits for another: requests with their answers, the
	// streams that go at a client's pace, and jobs' output on its way to the database.
	memory, streams, output *budget.Budget

	reading, running  chan struct{} // places for answers that are read, and for scripts
	requests, scripts atomic.Int64
}

func newUsage(config Config) *usage {
	places := config.Scripts
	if len(config.Tenants) > 1 && config.TenantScripts == 0 { // scripts that wait for one tenant's budget must not hold up all
		places -= places / 4
	}
	return &usage{
		memory: budget.New(config.TenantBuffers / 2), streams: budget.New(config.TenantBuffers / 8 * 3), output: budget.New(config.TenantBuffers / 8),
		reading: make(chan struct{}, readers), running: make(chan struct{}, places),
	}
}

func (u *usage) held() int64 { return u.memory.Held() + u.streams.Held() + u.output.Held() }

func (s *Server) usageOf(ctx context.Context) *usage { return s.usage[tenantOf(ctx).Name] }

// withAccount gives a request whose context has an account with memory. The caller closes it.
func withAccount(r *http.Request, memory *budget.Budget) (*http.Request, *budget.Account) {
	account := memory.Open()
	return r.WithContext(context.WithValue(r.Context(), budget.Key{}, account)), account
}

// streaming gives a request's context with an account in the share for streams.
func (s *Server) streaming(ctx context.Context) context.Context {
	account := s.usageOf(ctx).streams.Open()
	context.AfterFunc(ctx, account.Close)
	return context.WithValue(ctx, budget.Key{}, account)
}

var errNoRoom = retryLater("this tenant's requests and unread answers hold all the memory that it may have; try again later, or raise --max-tenant-buffers")

// take counts bytes that a request is about to hold, until it ends.
func take(ctx context.Context, bytes int64) error {
	account := budget.Of(ctx)
	if account.Try(bytes) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, roomPatience)
	defer cancel()
	if account.Take(ctx, bytes) != nil {
		return errNoRoom
	}
	return nil
}

// counted reads a value whose weight is not known before, and counts that. If it must wait for room it lets the
// value go, and reads it again.
func counted[T any](ctx context.Context, s *Server, read func() (T, error), weigh func(T) int64) (none T, _ error) {
	reading, taken := s.usageOf(ctx).reading, int64(0)
	for {
		select {
		case reading <- struct{}{}:
		case <-ctx.Done():
			return none, ctx.Err()
		}
		value, err := read()
		lacking := weigh(value) - taken
		<-reading
		if err != nil || lacking <= 0 || budget.Of(ctx).Try(lacking) {
			return value, err
		}
		if err := take(ctx, lacking); err != nil {
			return none, err
		}
		taken += lacking
	}
}

// asAnswer is the weight of a value that is sent as JSON: its own, and that of the encoder's buffer as it grows.
func asAnswer[T any](value T) int64 { return 3 * sizeAsJSON(value) }

func sizeAsJSON(value any) int64 {
	var size byteCount
	_ = json.NewEncoder(&size).Encode(value) // huma would report a value that fails
	return int64(size)
}

type byteCount int64

func (c *byteCount) Write(data []byte) (int, error) {
	*c += byteCount(len(data))
	return len(data), nil
}
