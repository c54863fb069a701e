package store_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// withExec gives a database that has the exec "e", in the machine "m", whose time has passed.
func withExec(t *testing.T) *store.DB {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	testenv.Check(t, err)
	t.Cleanup(db.Close)
	own := &store.Machine{Spec: machine.Spec{Identity: machine.Identity{ID: "m"}}, Expires: time.Now()}
	_, err = db.AddExec(t.Context(), store.NewExec{Request: wire.Request{ExecID: "e", Command: []string{"true"}}, Own: own}, 0)
	testenv.Check(t, err)
	return db
}

func TestOutputFromAnyOffset(t *testing.T) {
	t.Parallel()
	db, want := withExec(t), []byte(nil)
	for n, size := range []int{1, 2, 70000, 3, 1} {
		data := bytes.Repeat([]byte{byte(n)}, size)
		batch := client.Batch{From: client.Cursor{Output: &wire.Sizes{StdoutBytes: int64(len(want)), StderrBytes: int64(n)}}, Stdout: data, Stderr: []byte("x")}
		testenv.Check(t, db.Append(t.Context(), "", "e", batch))
		if err := db.Append(t.Context(), "", "e", batch); !errors.Is(err, store.ErrStale) {
			t.Fatalf("a repeat got %v", err)
		}
		want = append(want, data...)
	}
	for from, to := range map[int]int{0: 70003, 2: 70003, 3: 70003, 70002: 70007, 70006: 70007, 70007: 70007} {
		if got, err := db.Output(t.Context(), "e", wire.Stdout, int64(from)); !bytes.Equal(got, want[from:to]) || errors.Is(err, store.ErrNotFound) != (from == to) {
			t.Errorf("from %d: got %d bytes, %v", from, len(got), err)
		}
	}
}

func TestEventsPastTheirLimitAreCountedAsLost(t *testing.T) {
	t.Parallel()
	db := withExec(t)
	for seq, size := range []int{2, 64 << 20, 64<<20 - 2, 1} {
		batch := client.Batch{From: client.Cursor{Seq: int64(seq), Output: new(wire.Sizes)}, Events: []wire.Event{{Seq: int64(seq + 1), Payload: make([]byte, size)}}}
		testenv.Check(t, db.Append(t.Context(), "", "e", batch))
	}
	got, err := db.Journal(t.Context(), "e", 0)
	if err != nil || len(got) != 3 || got[0].Kind != store.EventKind || got[1].Kind != store.LostKind || got[2].Kind != store.EventKind {
		t.Errorf("got %d entries, %v", len(got), err)
	}
}

func TestExpireCanSpareAMachineWhoseResultIsYetToBeCopied(t *testing.T) {
	t.Parallel()
	db := withExec(t)
	_ = db.StartExec(t.Context(), "e")
	for _, busy := range []bool{false, true} {
		err := db.Expire(t.Context(), busy)
		if x, _ := db.Exec(t.Context(), "e"); err != nil || (x.Result != nil) != busy {
			t.Errorf("with busy %v: got %+v, %v", busy, x.Result, err)
		}
	}
}
