package mask

import (
	"io"
	"sync"
	"time"
)

// A Writer masks a stream, however it is split into writes. It holds back only an end that may be the start of a value.
// Finish with [Writer.Close] or [Writer.Cut].
type Writer struct {
	to       io.Writer
	patience time.Duration

	mu      sync.Mutex
	scanner scanner
	buffer  []byte
	timer   *time.Timer
	err     error
}

// Writer gives a Writer that writes to w; m must not be nil. Ordinary output often ends like the start of some value, so
// fewer than [MinLength] bytes are held for no longer than patience, unless that is 0. A value with a longer pause just
// there shows those bytes.
func (m *Masker) Writer(w io.Writer, patience time.Duration) *Writer {
	return &Writer{to: w, patience: patience, scanner: scanner{texts: m.texts}}
}

func (w *Writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.scanner.scan(data)
	if err := w.release(w.scanner.open()); err != nil {
		return 0, err
	}
	switch {
	case w.patience == 0 || !w.holdsLittle():
	case w.timer == nil:
		w.timer = time.AfterFunc(w.patience, w.giveUp)
	default:
		w.timer.Reset(w.patience)
	}
	return len(data), nil
}

func (w *Writer) holdsLittle() bool {
	return len(w.scanner.held) > 0 && w.scanner.texts.states[w.scanner.at].open < MinLength
}

func (w *Writer) giveUp() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.holdsLittle() {
		_ = w.release(0) // the next call gives the error
	}
}

func (w *Writer) release(keep int) error {
	w.buffer = w.scanner.release(w.buffer[:0], keep)
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.to.Write(w.buffer)
	}
	return w.err
}

// Close ends a stream that is whole, and writes what was held back. It does not close the underlying writer.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	return w.release(0)
}

// Cut ends a stream that was cut short, perhaps within a value: an end of [MinLength] bytes or more that may be the start
// of one is masked.
func (w *Writer) Cut() error {
	w.mu.Lock()
	w.scanner.cut()
	w.mu.Unlock()
	return w.Close()
}
