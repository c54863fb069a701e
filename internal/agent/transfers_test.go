//go:build linux

package agent

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

type counted struct{ closed *int }

func (c counted) close() { *c.closed++ }

func TestAbandonedTransfersExpire(t *testing.T) {
	var table transfers
	closed := 0
	begin := func(id digest) error {
		return table.with(id, true, func(s *slot) error {
			s.transfer = counted{&closed}
			return nil
		})
	}
	for i := range maxTransfers {
		testenv.Check(t, begin(digest{0, byte(i)}))
	}
	table.slots[digest{0, 1}].used = time.Now().Add(-transferIdle)
	table.slots[digest{0, 2}].used = time.Now().Add(-crowdedIdle)
	table.expire(transferIdle)
	if closed != 1 {
		t.Errorf("%d expired", closed)
	}
	testenv.Check(t, begin(digest{1}), begin(digest{2}))
	if err := begin(digest{3}); closed != 2 || !errors.Is(err, errCrowded) {
		t.Errorf("%d were closed, and then: %v", closed, err)
	}
	table.close()
	if closed != maxTransfers+2 {
		t.Errorf("%d were closed in the end", closed)
	}
}

func TestAChunkWithoutASumNeedsAnUnchangedFile(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/f")
	testenv.Check(t, err, file.Truncate(2*wire.MaxChunk))
	v := &version{file: file}
	defer v.close()
	testenv.Check(t, v.sum(time.Time{}))
	_, err = v.chunk(0)
	testenv.Check(t, err, file.Truncate(3*wire.MaxChunk))
	if _, err := v.chunk(wire.MaxChunk); !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
}
