//go:build linux

// Package spool keeps the output of a command, byte for byte, where the command cannot reach it: the
// newest bytes in memory, and the rest in a file that has no name.
package spool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/disk"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

const (
	// small is the most that a stream holds in memory while its file can be written.
	small = 32 << 10
	// window is the most that it holds while its file cannot.
	window = 1 << 20
)

// ErrReleased is the answer to a read of bytes that have been given up.
var ErrReleased = errors.New("that part of the output has been released")

// Config sets up a [Spool].
type Config struct {
	Dir   string
	Limit int64 // of both streams together
	// Patient, if not nil, makes a write wait for room until it is done, where it would drop bytes.
	Patient context.Context
	// Grown is called after each write.
	Grown func()
}

// Spool holds the two streams of one command.
type Spool struct {
	config Config
	room   chan struct{}

	mu        sync.Mutex
	streams   [2]stream
	dropped   *wire.Dropped
	allowance allowance
}

// stream has the bytes from released to flushed in file, each at its own offset, and the rest in tail.
type stream struct {
	file              *os.File
	released, flushed int64
	tail              []byte
	freed             int64 // the file takes no space before this offset
	unflushed         int   // the length of tail when a flush last failed
	cut               bool  // some of its bytes were dropped
}

func (s *stream) size() int64 { return s.flushed + int64(len(s.tail)) }

// held is the space that the file takes.
func (s *stream) held() int64 { return s.flushed - s.freed }

// New makes an empty spool. It opens no file until one is needed.
func New(config Config) *Spool {
	space := func() (disk.Space, error) { return disk.Of(config.Dir) }
	return &Spool{config: config, room: make(chan struct{}, 1), allowance: allowance{space: space}}
}

func (s *Spool) stream(name wire.Stream) *stream {
	if name == wire.Stderr {
		return &s.streams[1]
	}
	return &s.streams[0]
}

// Writer adds to one stream. It never fails, since the command should run on when its output is dropped.
type Writer struct {
	Spool  *Spool
	Stream wire.Stream
}

func (w Writer) Write(data []byte) (int, error) {
	s := w.Spool
	for !s.add(s.stream(w.Stream), data) {
		select {
		case <-s.room:
		case <-s.config.Patient.Done():
		case <-time.After(time.Second):
		}
	}
	s.config.Grown()
	return len(data), nil
}

// add reports false if it took nothing, and should be called again.
func (s *Spool) add(to *stream, data []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dropped != nil { // what was kept stays a prefix, without holes
		s.dropped.Bytes += int64(len(data))
		to.cut = to.cut || len(data) > 0
		return true
	}
	kept := data[:min(int64(len(data)), s.config.Limit-s.streams[0].size()-s.streams[1].size())]
	reason, err := "the limit on output was reached", error(nil)
	if len(to.tail)+len(kept) > to.unflushed+small || len(to.tail) >= window {
		err = s.flush(to, kept)
	} else {
		to.tail = append(to.tail, kept...)
	}
	switch {
	case err == nil:
	case len(to.tail) < window:
		to.tail = append(to.tail, kept...)
	case s.config.Patient != nil && s.config.Patient.Err() == nil:
		return false
	default:
		kept, reason = nil, fmt.Sprintf("the output could not be stored: %v", cause(err))
	}
	if len(kept) < len(data) {
		s.dropped = &wire.Dropped{Bytes: int64(len(data) - len(kept)), Limit: s.config.Limit, Reason: reason}
		to.cut = true
	}
	return true
}

func cause(err error) error {
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return failure.Err
	}
	return err
}

// flush moves a stream's tail and then data to its file, if the disk can spare the space.
func (s *Spool) flush(to *stream, data []byte) error {
	err := s.allowance.take(int64(len(to.tail)+len(data)), s.streams[0].held()+s.streams[1].held())
	if err == nil {
		err = to.flush(s.config.Dir, data)
	}
	to.unflushed = len(to.tail)
	return err
}

// flush moves the tail and then data to the file. After an error, data has not been taken.
func (s *stream) flush(dir string, data []byte) (err error) {
	if s.file == nil {
		if s.file, err = nameless(dir); err != nil {
			return err
		}
	}
	if _, err := s.file.WriteAt(s.tail, s.flushed); err != nil {
		return err
	}
	s.flushed, s.tail = s.size(), nil
	if _, err := s.file.WriteAt(data, s.flushed); err != nil {
		return err
	}
	s.flushed += int64(len(data))
	return nil
}

// State gives how much has been kept, and what has not.
func (s *Spool) State() (sizes wire.Sizes, dropped *wire.Dropped) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dropped != nil {
		dropped = new(*s.dropped)
	}
	return wire.Sizes{StdoutBytes: s.streams[0].size(), StderrBytes: s.streams[1].size()}, dropped
}

// Cut says whether the command wrote more to a stream than was kept.
func (s *Spool) Cut(name wire.Stream) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stream(name).cut
}

// Read gives up to limit bytes from offset on, and none at or past the end.
func (s *Spool) Read(name wire.Stream, offset, limit int64) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from := s.stream(name)
	if offset < from.released {
		return nil, ErrReleased
	}
	data := make([]byte, max(0, min(limit, from.size()-offset)))
	filed := max(0, min(int64(len(data)), from.flushed-offset))
	if filed > 0 {
		if _, err := from.file.ReadAt(data[:filed], offset); err != nil {
			return nil, cause(err)
		}
	}
	if filed < int64(len(data)) {
		copy(data[filed:], from.tail[offset+filed-from.flushed:])
	}
	return data, nil
}

// Release gives up the bytes before the offsets, and frees their space.
func (s *Spool) Release(before wire.Sizes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[0].release(before.StdoutBytes)
	s.streams[1].release(before.StderrBytes)
	select {
	case s.room <- struct{}{}:
	default:
	}
}

func (s *stream) release(before int64) {
	s.released = max(s.released, min(before, s.size()))
	if s.released < s.flushed { // where holes cannot be made, the space is freed when the file is closed
		if unix.Fallocate(int(s.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, s.released) == nil {
			s.freed = s.released
		}
		return
	}
	s.tail, s.flushed = append([]byte(nil), s.tail[s.released-s.flushed:]...), s.released
	s.freed, s.unflushed = s.flushed, 0
	if s.file != nil {
		_ = s.file.Close()
		s.file = nil
	}
}

// nameless makes a file on dir's file system that no path leads to.
func nameless(dir string) (*os.File, error) {
	if file, err := os.OpenFile(dir, unix.O_TMPFILE|unix.O_EXCL|os.O_RDWR, 0); err == nil {
		return file, nil
	}
	file, err := os.CreateTemp(dir, ".hutch-spool-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
