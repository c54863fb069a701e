package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

func TestOneOverdrawsSmallWorkPassesAndTheRestWaitInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(4 * mib)
		first, over, large, late := b.Open(), b.Open(), b.Open(), b.Open()
		if !first.Try(3*mib) || !over.Try(2*mib) || !over.Try(20*mib) || large.Try(mib) || !b.Open().Try(Small) {
			t.Fatalf("%d bytes are held", b.Held())
		}
		ctx, cancel := context.WithCancel(t.Context())
		var refused error
		go func() { _ = large.Take(t.Context(), 9*mib) }()
		synctest.Wait()
		go func() { refused = late.Take(ctx, mib/2) }()
		synctest.Wait()
		over.Clear()
		cancel()
		synctest.Wait()
		if b.Held() != 12*mib+Small || !errors.Is(refused, context.Canceled) {
			t.Errorf("%d bytes are held, and the last got %v", b.Held(), refused)
		}
	})
}

// Together they want many times the budget, each in small parts. A deadlock would fail the bubble.
func TestWorkThatGrowsEndsWithinTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, workers, parts, part = 4 * mib, 40, 30, 100 << 10
		b := New(size)
		var work sync.WaitGroup
		for seed := range uint64(workers) {
			work.Go(func() {
				random, account := rand.New(rand.NewPCG(seed, 1)), b.Open()
				defer account.Close()
				for range parts {
					_ = account.Take(t.Context(), random.Int64N(part))
					if held := b.Held(); held > size+parts*part+workers*Small {
						t.Errorf("%d bytes are held", held)
					}
					account.Give(random.Int64N(part / 4))
					time.Sleep(time.Duration(random.IntN(100)))
				}
			})
		}
		work.Wait()
		if b.Held() != 0 {
			t.Errorf("%d bytes are left", b.Held())
		}
	})
}
