package images

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hutch-sandbox/hutch/internal/layer/unpack"
)

// fetchers is how many layers are fetched beside the one that is being unpacked.
const fetchers = 2

// ahead fetches layers into temporary files, since they can only be unpacked in order.
type ahead struct {
	ctx     context.Context // ends at the first error
	cancel  context.CancelCauseFunc
	source  Source
	fetched map[int]chan *os.File
	left    atomic.Int64 // bytes, for all of them
	workers sync.WaitGroup
}

// fetchAhead starts on all of the missing layers but the first, which is unpacked as it arrives.
func (w *writer) fetchAhead(ctx context.Context, source Source, missing []int, limit int64) *ahead {
	a := &ahead{source: source, fetched: map[int]chan *os.File{}}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	a.left.Store(limit)
	queue := make(chan int, len(missing))
	for _, index := range missing[1:] {
		a.fetched[index] = make(chan *os.File, 1)
		queue <- index
	}
	close(queue)
	for range fetchers {
		a.workers.Go(func() {
			for index := range queue {
				if err := a.fetch(w, index); err != nil {
					a.cancel(fmt.Errorf("layer %d: %w", index+1, err))
					return
				}
			}
		})
	}
	return a
}

func (a *ahead) fetch(w *writer, index int) error {
	stream, err := a.source.Open(a.ctx, index)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	file, err := w.tempFile()
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, io.TeeReader(stream, a)); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return err
	}
	a.fetched[index] <- file
	return nil
}

// Write counts what has been fetched.
func (a *ahead) Write(p []byte) (int, error) {
	if a.left.Add(-int64(len(p))) < 0 {
		return 0, unpack.ErrBytes
	}
	return len(p), context.Cause(a.ctx)
}

func (a *ahead) open(ctx context.Context, index int) (io.ReadCloser, error) {
	if a.fetched[index] == nil {
		return a.source.Open(ctx, index)
	}
	select {
	case file := <-a.fetched[index]:
		return file, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (a *ahead) close() {
	a.cancel(nil)
	a.workers.Wait()
	for _, fetched := range a.fetched {
		if len(fetched) > 0 {
			_ = (<-fetched).Close()
		}
	}
}
