package stdio

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKeptGivesBackEveryByte(t *testing.T) {
	data := make([]byte, headSize+2*blockSize+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, size := range []int{0, 1, headSize, headSize + 1, headSize + blockSize, len(data)} {
		for _, step := range []int{1000, len(data)} {
			var kept Kept
			for piece := range slices.Chunk(data[:size], step) {
				kept.Add(piece)
			}
			if got := kept.Take(); got != string(data[:size]) {
				t.Errorf("%d bytes, in steps of %d, came back as %d others", size, step, len(got))
			}
			kept.Add(data)
			if kept.Take() != "" {
				t.Error("a late write was kept")
			}
		}
	}
}
