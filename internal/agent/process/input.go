//go:build linux

package process

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

const (
	// maxTyping bounds the input that waits in a machine, in bytes. Each request counts for at least minTyping.
	maxTyping, minTyping = 16 << 20, 16 << 10
	// remembered is how many of a process's latest inputs are known by their ids.
	remembered = 16
)

// typing counts the input that waits.
type typing struct{ atomic.Int64 }

// An inlet is the writing end of a process's stdin, or the master of its terminal.
type inlet struct {
	file   *os.File
	turn   chan struct{} // holds a value while a request writes, and guards recent
	recent []written
}

// written is what came of a request.
type written struct {
	id    string
	taken int
	err   error
}

func newInlet(file *os.File) *inlet { return &inlet{file: file, turn: make(chan struct{}, 1)} }

// write is carried out even if its caller has gone.
func (t *table) write(_ context.Context, in InputRequest) (answer inputAnswer, _ error) {
	if len(in.Data) > MaxInput || len(in.ID) > MaxName {
		return answer, rpc.Refuse(http.StatusRequestEntityTooLarge, "one input may have at most %d bytes, and its id %d", MaxInput, MaxName)
	}
	e, _, err := t.findRunning(in.Selector)
	if err != nil {
		return answer, err
	} else if e.input == nil {
		return answer, rpc.Refuse(http.StatusConflict, "the process with %v has no stdin; ask for one when you start it", in.Selector)
	}
	size := int64(max(len(in.Data), minTyping))
	defer t.typing.Add(-size)
	if t.typing.Add(size) > maxTyping {
		return answer, rpc.Refuse(http.StatusTooManyRequests, "too much input waits for processes that do not read it; try again later")
	}
	answer.Taken, err = e.input.write(in, inputPatience)
	return answer, err
}

// write lets one request write at a time, so that no two are mixed.
func (i *inlet) write(in InputRequest, patience time.Duration) (taken int, _ error) {
	deadline := time.Now().Add(patience)
	select {
	case i.turn <- struct{}{}:
		defer func() { <-i.turn }()
	case <-time.After(patience):
		return 0, nil
	}
	if known := slices.IndexFunc(i.recent, func(w written) bool { return w.id == in.ID }); in.ID != "" && known >= 0 {
		return i.recent[known].taken, i.recent[known].err
	}
	_ = i.file.SetWriteDeadline(deadline) // if it is closed, Write says so
	n, err := i.file.Write(in.Data)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
	} else if err != nil {
		err = rpc.Refuse(http.StatusConflict, "the stdin of the process with %v has been closed", in.Selector)
	}
	i.recent = append(i.recent[max(len(i.recent)+1-remembered, 0):], written{in.ID, n, err})
	return n, err
}

func (t *table) closeStdin(s Selector) error {
	e, r, err := t.findRunning(s)
	switch {
	case err != nil:
		return err
	case r.terminal:
		return rpc.Refuse(http.StatusConflict, "the process with %v reads a terminal, which cannot be closed; send it Ctrl-D (0x04)", s)
	case e.input != nil: // without one it is at its end already
		_ = e.input.file.Close()
	}
	return nil
}
