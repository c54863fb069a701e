//go:build linux

package agent

import (
	"errors"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// input is a command's standard input: first the request's bytes, and then those of the stdin route.
type input struct {
	guest, host *os.File

	turn  sync.Mutex // is held while writing
	taken int64      // from the route
	ended bool
}

func newInput(request wire.Request) (*input, error) {
	in, err := &input{ended: !request.OpenStdin}, error(nil)
	if in.guest, in.host, err = os.Pipe(); err != nil {
		return nil, err
	}
	in.turn.Lock()
	go func() {
		defer in.turn.Unlock()
		_, _ = in.host.Write(request.Stdin)
		if !request.OpenStdin { // a command need not read it all
			_ = in.host.Close()
		}
	}()
	return in, nil
}

// write takes data, which belongs at offset, as far as the command reads it within a few seconds, and
// gives the count of all bytes taken. Bytes that were taken before are skipped, so a retry is safe.
func (in *input) write(offset int64, data []byte, last bool) (int64, *refusal) {
	deadline := time.Now().Add(5 * time.Second)
	for !in.turn.TryLock() {
		if time.Now().After(deadline) {
			return 0, refuse(http.StatusTooManyRequests, "the command has not read its earlier input; try again")
		}
		time.Sleep(5 * time.Millisecond)
	}
	defer in.turn.Unlock()
	if offset > in.taken {
		return 0, refuse(http.StatusConflict, "the input has %d bytes so far, so offset %d would leave a hole", in.taken, offset)
	}
	if data = data[min(in.taken-offset, int64(len(data))):]; len(data) > 0 {
		if in.ended {
			return 0, refuse(http.StatusConflict, "the command's input is closed; start it with openStdin")
		}
		_ = in.host.SetWriteDeadline(deadline)
		n, err := in.host.Write(data)
		in.taken += int64(n)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return in.taken, nil
		} else if err != nil {
			return 0, refuse(http.StatusGone, "the command has ended")
		}
	}
	if last {
		in.ended = true
		_ = in.host.Close()
	}
	return in.taken, nil
}

func (in *input) close() {
	_ = in.guest.Close()
	_ = in.host.Close()
}
