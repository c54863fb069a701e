//go:build linux

package process

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

const (
	// maxBacklog is how much of one process's output is held, and maxHeld how much of all processes', in bytes.
	// Past the second, a process that has a reader may still hold one frame.
	maxBacklog, maxHeld = 256 << 10, 8 << 20
	// frameCost is what a frame takes beside its bytes.
	frameCost = 48
	// readerPatience is how long a reader may take over one frame. Then it is cut off, so that the process can go on.
	readerPatience = 30 * time.Second
)

// A store holds the output of a machine's processes, until their readers have had it.
type store struct {
	patience time.Duration

	mu   sync.Mutex // guards the logs and their readers too
	logs []*log
	held int
}

// A log is one process's output that some reader has yet to get. While it has a reader nothing is lost, and the process
// waits when the log is full. Without one the oldest output makes room.
type log struct {
	store   *store
	changed sync.Cond
	frames  [][]byte
	first   int // the number of frames[0]
	handed  int // the frames before this number have been given to a reader, and may no longer grow
	held    int
	skipped bool   // frames were dropped since a reader last came
	last    []byte // the frame that tells of the end, once there is one
	closed  bool   // no reader can come any more
	readers []*reader
}

type reader struct {
	log     *log
	next    int // the number of the first frame that it has not had
	skipped bool
	gone    bool
}

func (s *store) open() *log {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &log{store: s}
	l.changed.L = &s.mu
	s.logs = append(s.logs, l)
	return l
}

// close gives up the output, once the present readers have had it.
func (l *log) close() {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	l.closed = true
	s.logs = slices.DeleteFunc(s.logs, func(other *log) bool { return other == l })
	l.trim()
}

type logWriter struct {
	log  *log
	kind Kind
}

func (l *log) writer(kind Kind) io.Writer { return logWriter{l, kind} }

func (w logWriter) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, MaxChunk) {
		w.log.add(w.kind, chunk)
	}
	return len(data), nil
}

func frame(kind Kind, data []byte) []byte {
	header := append(make([]byte, 0, headerSize+len(data)), byte(kind))
	return append(binary.BigEndian.AppendUint32(header, uint32(len(data))), data...)
}

func (l *log) add(kind Kind, data []byte) {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(l.readers) > 0 && (l.held >= maxBacklog || l.held > 0 && s.held >= maxHeld) {
		l.changed.Wait()
	}
	if n := len(l.frames); l.first+n > l.handed && n > 0 && Kind(l.frames[n-1][0]) == kind && len(l.frames[n-1])+len(data) <= MaxChunk {
		grown := append(l.frames[n-1], data...)
		binary.BigEndian.PutUint32(grown[1:], uint32(len(grown)-headerSize))
		l.count(cap(grown) - cap(l.frames[n-1]))
		l.frames[n-1] = grown
	} else {
		l.frames = append(l.frames, frame(kind, data))
		l.count(frameCost + cap(l.frames[n]))
	}
	l.trim()
	s.shed()
	l.changed.Broadcast()
}

func (l *log) end(exit Exit) {
	text, _ := json.Marshal(exit) // it has no value that fails
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.last = frame(Ended, text)
	l.changed.Broadcast()
}

func (l *log) count(bytes int) {
	l.held += bytes
	l.store.held += bytes
}

// trim drops what every reader has had, or if there is none, what is too much to keep.
func (l *log) trim() {
	if len(l.readers) == 0 {
		for l.held > maxBacklog || l.closed && l.held > 0 {
			l.drop()
			l.skipped = true
		}
		return
	}
	slowest := slices.MinFunc(l.readers, func(a, b *reader) int { return a.next - b.next })
	for l.first < slowest.next {
		l.drop()
	}
}

func (l *log) drop() {
	l.count(-frameCost - cap(l.frames[0]))
	l.frames[0] = nil
	l.frames, l.first = l.frames[1:], l.first+1
	if len(l.frames) == 0 {
		l.frames = nil
	}
}

// shed makes room at the cost of the largest logs that nobody reads.
func (s *store) shed() {
	for s.held > maxHeld {
		var largest *log
		for _, l := range s.logs {
			if len(l.readers) == 0 && l.held > 0 && (largest == nil || l.held > largest.held) {
				largest = l
			}
		}
		if largest == nil {
			return
		}
		largest.drop()
		largest.skipped = true
	}
}

// follow adds a reader, for which the log waits from now on. The caller must call its send.
func (l *log) follow() (*reader, error) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if len(l.readers) >= MaxReaders {
		return nil, rpc.Refuse(http.StatusTooManyRequests, "the process has %d readers, which is the most; disconnect some", MaxReaders)
	}
	r := &reader{log: l, next: l.first, skipped: l.skipped}
	l.readers, l.skipped = append(l.readers, r), false
	return r, nil
}

// send writes the reader's frames until the last, or until the other end has gone or stalled.
func (r *reader) send(conn net.Conn, pid int) {
	defer r.leave()
	go func() { // so that nothing is taken for delivered that was printed after the other end had gone
		_, _ = conn.Read(make([]byte, 1))
		r.leave()
	}()
	write := func(frame []byte) bool {
		_ = conn.SetWriteDeadline(time.Now().Add(r.log.store.patience))
		_, err := conn.Write(frame)
		return err == nil
	}
	opening := frame(started, binary.BigEndian.AppendUint32(nil, uint32(pid)))
	if r.skipped {
		opening = append(opening, frame(Skipped, nil)...)
	}
	if !write(opening) {
		return
	}
	for frame := r.await(); frame != nil && write(frame) && Kind(frame[0]) != Ended; frame = r.await() {
		r.advance()
	}
}

// await gives the reader's next frame, or nil if it has left.
func (r *reader) await() []byte {
	l := r.log
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	for !r.gone {
		switch {
		case r.next < l.first+len(l.frames):
			l.handed = max(l.handed, r.next+1)
			return l.frames[r.next-l.first]
		case l.last != nil:
			return l.last
		}
		l.changed.Wait()
	}
	return nil
}

// advance counts the frame that await gave as delivered.
func (r *reader) advance() {
	l := r.log
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	r.next++
	if r.gone && len(l.readers) == 0 && l.first == r.next-1 { // it left just after it had read the frame
		l.drop()
	}
	l.trim()
	l.changed.Broadcast()
}

// leave may be called more than once.
func (r *reader) leave() {
	l := r.log
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	r.gone = true
	l.readers = slices.DeleteFunc(l.readers, func(other *reader) bool { return other == r })
	l.trim()
	l.store.shed()
	l.changed.Broadcast()
}
