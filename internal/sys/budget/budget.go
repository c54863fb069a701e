// Package budget bounds the memory that is held on one party's behalf. Work that holds bytes counts them in
// the [Account] of its context, and waits while the party's [Budget] is spent.
//
// Work that has a part of what it needs could wait for ever on others like it. So one account at a time may
// overdraw, and the most that is held is the budget, one piece of work, and [Small] for each other.
package budget

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

// Small is what an account may hold without ever waiting, so that small work passes when large work is stuck.
const Small = 128 << 10

// Budget is safe for concurrent use, and so are its accounts.
type Budget struct {
	mu         sync.Mutex
	size, held int64
	overdrawn  *Account
	waiting    []*claim // oldest first
}

type claim struct {
	account *Account
	bytes   int64
	granted chan struct{}
	since   time.Time
}

// New makes a budget of size bytes.
func New(size int64) *Budget { return &Budget{size: size} }

// Held gives the bytes in all accounts.
func (b *Budget) Held() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held
}

// Account is what one piece of work holds. A nil one counts nothing, and never waits.
type Account struct {
	budget *Budget
	held   int64
	closed bool
	waited time.Duration // in claims that have ended
}

// Open makes an empty account. Its user ends with [Account.Close].
func (b *Budget) Open() *Account { return &Account{budget: b} }

// Key is the key of an [*Account] among a context's values.
type Key struct{}

// Of gives the context's account, or nil.
func Of(ctx context.Context) *Account {
	account, _ := ctx.Value(Key{}).(*Account)
	return account
}

// Try takes bytes if that needs no wait.
func (a *Account) Try(bytes int64) bool {
	if a == nil {
		return true
	}
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.grant(a, bytes, len(b.waiting) == 0)
}

// Take waits for its turn, and takes bytes. Its error is the cause of the end of ctx.
func (a *Account) Take(ctx context.Context, bytes int64) error {
	if a.Try(bytes) {
		return nil
	}
	b, own := a.budget, &claim{a, bytes, make(chan struct{}), time.Now()}
	b.change(func() { b.waiting = append(b.waiting, own) })
	var err error
	select {
	case <-own.granted:
	case <-ctx.Done():
		b.change(func() {
			if i := slices.Index(b.waiting, own); i >= 0 {
				a.waited += time.Since(own.since)
				b.waiting, err = slices.Delete(b.waiting, i, i+1), context.Cause(ctx)
			}
		})
	}
	return err
}

// Waited gives how long the account has waited so far.
func (a *Account) Waited() time.Duration {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	waited := a.waited
	for _, c := range a.budget.waiting {
		if c.account == a {
			waited += time.Since(c.since)
		}
	}
	return waited
}

// Give hands back bytes that were taken.
func (a *Account) Give(bytes int64) {
	if a == nil {
		return
	}
	b := a.budget
	b.change(func() {
		bytes = min(bytes, a.held)
		a.held, b.held = a.held-bytes, b.held-bytes
		if b.overdrawn == a && (a.held <= Small || b.held <= b.size) {
			b.overdrawn = nil
		}
	})
}

// Clear hands back all that the account holds.
func (a *Account) Clear() { a.Give(1 << 62) }

// Close is [Account.Clear] for good: what a straggler takes later is not counted.
func (a *Account) Close() {
	a.budget.change(func() { a.closed = true })
	a.Clear()
}

// change makes one, and then serves those who wait, in order.
func (b *Budget) change(apply func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	apply()
	first := true
	b.waiting = slices.DeleteFunc(b.waiting, func(c *claim) bool {
		granted := b.grant(c.account, c.bytes, first)
		if granted {
			c.account.waited += time.Since(c.since)
			close(c.granted)
		}
		first = first && granted
		return granted
	})
}

func (b *Budget) grant(a *Account, bytes int64, first bool) bool {
	switch {
	case a.closed:
		return true
	case a.held+bytes <= Small, b.overdrawn == a, first && b.held+bytes <= b.size:
	case first && b.overdrawn == nil:
		b.overdrawn = a
	default:
		return false
	}
	a.held, b.held = a.held+bytes, b.held+bytes
	return true
}

// Counted is a stream whose bytes count in the account of Context. Each that is read takes In. Each that is
// written gives back Out, since what it was made from is then let go.
type Counted struct {
	io.ReadWriteCloser
	Context context.Context
	In, Out int64
}

func (c Counted) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	if refused := Of(c.Context).Take(c.Context, c.In*int64(n)); refused != nil {
		return 0, refused
	}
	return n, err
}

func (c Counted) Write(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Write(p)
	Of(c.Context).Give(c.Out * int64(n))
	return n, err
}
