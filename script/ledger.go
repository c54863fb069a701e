package script

import (
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// A ledger keeps the trace of one run, and passes it and the images to the host's callbacks.
type ledger struct {
	trace     func(hutch.Call)
	image     func(Image)
	maxImages int

	mu      sync.Mutex
	calls   []hutch.Call
	pending map[int]time.Time // when each call that has not ended arrived, by seq
	images  int
	closed  bool
}

// open enters a call, and gives its seq. Calls must stop arriving before the ledger is closed.
func (l *ledger) open(name string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending == nil {
		l.pending = map[int]time.Time{}
	}
	seq := len(l.calls) + 1
	l.calls, l.pending[seq] = append(l.calls, hutch.Call{Seq: seq, Name: name}), time.Now()
	return seq
}

// settle ends a call, unless it has ended.
func (l *ledger) settle(seq int, failure *ToolError) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end(seq, failure)
}

func (l *ledger) end(seq int, failure *ToolError) {
	began, pending := l.pending[seq]
	if !pending {
		return
	}
	delete(l.pending, seq)
	call := &l.calls[seq-1]
	call.Ms = time.Since(began).Milliseconds()
	setOutcome(call, failure)
	if l.trace != nil {
		l.trace(*call)
	}
}

func setOutcome(call *hutch.Call, failure *ToolError) {
	call.OK = failure == nil
	if failure != nil {
		call.Code, call.Error = advice.Clip(failure.Code, maxToolName), advice.Clip(failure.Message, maxTraced)
	}
}

// recall ends a call as an earlier run did. The host's Trace has been told of it then.
func (l *ledger) recall(call hutch.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.pending, call.Seq)
	l.calls[call.Seq-1] = call
}

// took gives the milliseconds since a call arrived.
func (l *ledger) took(seq int) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.pending[seq]).Milliseconds()
}

func endedFirst() *ToolError {
	return refusal(string(hutch.Canceled), "the run ended before the call did")
}

// close ends the calls in flight. It does not wait for their tools, which may ignore their context.
func (l *ledger) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	canceled := endedFirst()
	for seq := range len(l.calls) {
		l.end(seq+1, canceled)
	}
}

func (l *ledger) attach(image Image) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return refusal(string(hutch.Canceled), "the run has ended")
	case len(image.Data) > int(maxImage):
		return refusal(codeImage, "an image may have at most %v", maxImage)
	case l.images >= l.maxImages:
		return refusal(codeImage, "the limit on images in one run is %d; %v", l.maxImages, advice.Raise(advice.Images))
	}
	l.images++
	if l.image != nil {
		l.image(image)
	}
	return nil
}
