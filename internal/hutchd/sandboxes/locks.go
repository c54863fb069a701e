package sandboxes

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

const leaseTerm, leaseRenewal = 6 * time.Second, 2 * time.Second

// locks give one holder at a time a name: in this process, and by a lease among the hosts that share a database. A host
// that has lost its lease without knowing can save nothing, since the record is no longer the one that it read.
type locks struct {
	db   *store.DB
	mu   sync.Mutex
	held map[string]chan struct{} // each is closed when its name is free
}

func (l *locks) lock(ctx context.Context, name string) (unlock func(), err error) {
	leave, err := l.enter(ctx, name)
	if err != nil || !l.db.Shared() {
		return leave, err
	}
	release, err := l.lease(ctx, "sandbox/"+name)
	if err != nil {
		leave()
		return nil, err
	}
	return func() {
		release()
		leave()
	}, nil
}

// busy says whether this process has the name.
func (l *locks) busy(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held[name] != nil
}

func (l *locks) enter(ctx context.Context, name string) (leave func(), err error) {
	own := make(chan struct{})
	for {
		l.mu.Lock()
		other := l.held[name]
		if other == nil {
			l.held[name] = own
		}
		l.mu.Unlock()
		if other == nil {
			return func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				delete(l.held, name)
				close(own)
			}, nil
		}
		select {
		case <-other:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (l *locks) lease(ctx context.Context, name string) (release func(), err error) {
	holder := rand.Text()
	for {
		if held, err := l.db.Lease(ctx, name, holder, leaseTerm); err != nil {
			return nil, err
		} else if held {
			break
		}
		store.Sleep(ctx, 50*time.Millisecond, nil)
	}
	ctx = context.WithoutCancel(ctx)
	holding, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for store.Sleep(holding, leaseRenewal, nil) {
			_, _ = l.db.Lease(holding, name, holder, leaseTerm)
		}
	})
	return func() {
		stop()
		renewing.Wait()
		_ = l.db.EndLease(ctx, name, holder) // or it lapses
	}, nil
}
