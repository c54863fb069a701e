//go:build unix

package spin

import (
	"os"
	"testing"
)

func TestASpinnerRestsAfterAMiss(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = r.Close(), w.Close() }()
	var s Spinner
	fd := int(r.Fd())
	if s.Ready(fd) {
		t.Fatal("an empty pipe is ready")
	}
	if _, err := w.WriteString("x"); err != nil {
		t.Fatal(err)
	}
	if resting, rested := s.Ready(fd), s.Ready(fd); resting || !rested {
		t.Errorf("it saw the input while resting: %v, and afterwards: %v", resting, rested)
	}
}
