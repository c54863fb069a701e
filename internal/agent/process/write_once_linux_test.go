package process

import "testing"

func TestAWriterLearnsHowMuchASlowProcessTook(t *testing.T) {
	in := InputRequest{Selector: Selector{Tag: "t"}, Data: make([]byte, 100)}
	if taken, err := partTaken(unread(in, 42), len(in.Data)); taken != 42 || err != nil {
		t.Errorf("got %d, %v", taken, err)
	}
	if _, err := partTaken(noStdin(in.Selector), len(in.Data)); err == nil {
		t.Error("another refusal passes for a part")
	}
}
