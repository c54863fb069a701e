//go:build linux

package agent

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// inputWait is how long one request waits for its turn, and for the command to read.
const inputWait = 5 * time.Second

var (
	inputBusy   = refuse(http.StatusTooManyRequests, "the command has not read its earlier input; try again")
	inputClosed = refuse(http.StatusConflict, "the command's input is closed; start it with openStdin")
	inputGone   = refuse(http.StatusGone, "the command has ended")
)

// input is a command's standard input: first the request's bytes, and then those of the stdin routes.
type input struct {
	guest, host *os.File

	mu      sync.Mutex
	changed chan struct{} // is closed when a write or an append ends; nil while nobody waits
	writing bool
	taken   int64 // from the routes
	ended   bool
	// holder is an append that has more to come. Until heldUntil, nobody else writes.
	holder    *appending
	heldUntil time.Time
	appends   []*appending // the latest, oldest first
}

func newInput(request wire.Request) (*input, error) {
	in, err := &input{ended: !request.OpenStdin, writing: true}, error(nil)
	if in.guest, in.host, err = os.Pipe(); err != nil {
		return nil, err
	}
	go func() {
		_, _ = in.host.Write(request.Stdin)
		if !request.OpenStdin { // a command need not read it all
			_ = in.host.Close()
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.writing = false
		in.wake()
	}()
	return in, nil
}

// write takes data, which belongs at offset, as far as the command reads it before ctx's deadline, and
// gives the count of all bytes taken. Bytes that were taken before are skipped, so a retry is safe.
func (in *input) write(ctx context.Context, offset int64, data []byte, last bool) (int64, *refusal) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.await(ctx, func() bool { return in.free(nil) }) {
		return 0, inputBusy
	}
	if offset > in.taken {
		return 0, refuse(http.StatusConflict, "the input has %d bytes so far, so offset %d would leave a hole", in.taken, offset)
	}
	in.holder = nil
	_, refused := in.feed(ctx, after(data, in.taken-offset), last)
	return in.taken, refused
}

// after gives what follows the first n bytes of data.
func after(data []byte, n int64) []byte { return data[min(n, int64(len(data))):] }

// free says whether it may be the turn of who, which is nil for a write at an offset.
func (in *input) free(who *appending) bool {
	return !in.writing && (in.holder == nil || in.holder == who || time.Now().After(in.heldUntil))
}

// await reports false if ctx is done before ready says so. The caller holds the lock, which is let go meanwhile.
func (in *input) await(ctx context.Context, ready func() bool) bool {
	for ctx.Err() == nil {
		if ready() {
			return true
		}
		if in.changed == nil {
			in.changed = make(chan struct{})
		}
		changed := in.changed
		in.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(time.Second): // a hold lapses without a signal
		case <-ctx.Done():
		}
		in.mu.Lock()
	}
	return false
}

func (in *input) wake() {
	if in.changed != nil {
		close(in.changed)
		in.changed = nil
	}
}

// feed writes as much of data as the command reads before ctx's deadline, and if that is all and last is
// set, ends the input. The caller has the turn and holds the lock, which is let go meanwhile.
func (in *input) feed(ctx context.Context, data []byte, last bool) (int64, *refusal) {
	n, err := 0, error(nil)
	if len(data) > 0 {
		if in.ended {
			return 0, inputClosed
		}
		deadline, _ := ctx.Deadline()
		_ = in.host.SetWriteDeadline(deadline)
		in.writing = true
		in.mu.Unlock()
		n, err = in.host.Write(data)
		in.mu.Lock()
		in.writing, in.taken = false, in.taken+int64(n)
		in.wake()
	}
	switch {
	case err == nil && last:
		in.ended = true
		_ = in.host.Close()
	case err != nil && !errors.Is(err, os.ErrDeadlineExceeded):
		return int64(n), inputGone
	}
	return int64(n), nil
}

func (in *input) close() {
	_ = in.guest.Close()
	_ = in.host.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.heldUntil = time.Time{}
	in.forgetAppends(maxEndedAppends)
	in.wake()
}

func serveStdin(e *exec, r *http.Request, q *query, body []byte) (any, *refusal) {
	offset, last := q.count("offset", 0), q.Get("close") == "true"
	if q.fault != nil {
		return nil, q.fault
	}
	ctx, cancel := context.WithTimeout(r.Context(), inputWait)
	defer cancel()
	if q.Get("offset") == "" {
		return e.input.appendOnce(ctx, body, last)
	}
	taken, refused := e.input.write(ctx, offset, body, last)
	return wire.Offset{Offset: taken}, refused
}
