//go:build linux

package spool

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestReadsMatchWritesWhateverIsReleased(t *testing.T) {
	for _, dir := range []string{t.TempDir(), "/nonexistent"} {
		source := rand.NewChaCha8([32]byte{1})
		random, s := rand.New(source), New(Config{Dir: dir, Limit: 1 << 30, Grown: func() {}})
		var all []byte
		released := 0
		for range 400 {
			data := make([]byte, random.IntN(1<<random.IntN(17)))
			_, _ = source.Read(data)
			_, _ = Writer{s, wire.Stderr}.Write(data)
			all = append(all, data...)
			from, n := released+random.IntN(len(all)-released+1), random.IntN(100_000)
			if got, err := s.Read(wire.Stderr, int64(from), int64(n)); err != nil || !bytes.Equal(got, all[from:min(from+n, len(all))]) {
				t.Fatalf("%s: read of %d at %d: %d bytes, %v", dir, n, from, len(got), err)
			}
			if random.IntN(4) == 0 {
				released = from
				s.Release(wire.Sizes{StderrBytes: int64(from)})
			}
		}
		if _, err := s.Read(wire.Stderr, 0, 1); !errors.Is(err, ErrReleased) {
			t.Errorf("a released byte gives %v", err)
		}
		if names, _ := os.ReadDir(dir); len(names) > 0 {
			t.Errorf("the spool has a name: %v", names)
		}
	}
}

func TestWithoutRoom(t *testing.T) {
	chunk := make([]byte, window)
	hasty := New(Config{Dir: "/nonexistent", Limit: 1 << 30, Grown: func() {}})
	for range 3 {
		_, _ = Writer{hasty, wire.Stdout}.Write(chunk)
	}
	if sizes, dropped := hasty.State(); sizes.StdoutBytes != window || dropped == nil || dropped.Bytes != 2*window || !strings.Contains(dropped.Reason, "no such file") {
		t.Errorf("got %+v, %+v", sizes, dropped)
	}

	grown := make(chan struct{}, 3)
	patient := New(Config{Dir: "/nonexistent", Limit: 1 << 30, Patient: context.Background(), Grown: func() { grown <- struct{}{} }})
	go func() {
		for range 3 {
			_, _ = Writer{patient, wire.Stdout}.Write(chunk)
		}
	}()
	for i := range int64(3) {
		<-grown
		if sizes, dropped := patient.State(); sizes.StdoutBytes != (i+1)*window || dropped != nil {
			t.Fatalf("got %+v, %+v", sizes, dropped)
		}
		patient.Release(wire.Sizes{StdoutBytes: (i + 1) * window})
	}
}
