package process

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/remote/client"
)

// Kind says what an [Event] tells of. On the stream it is the first byte of a frame, which goes on with the length of its
// data in four bytes, big-endian, and the data.
type Kind byte

// The kinds.
const (
	started  Kind = iota // comes first; its data is the pid, in four bytes
	Stdout               // output on that stream
	Stderr               // output on that stream
	Terminal             // output on the process's terminal
	Skipped              // comes before any output, if some has been dropped that no reader had
	Ended                // comes last; its data is an Exit, as JSON
)

const headerSize = 5

// Event is one thing that a process did.
type Event struct {
	Kind Kind
	Data []byte // of output; it is good until the next call of [Attachment.Next]
	Exit Exit   // if Kind is Ended
}

// An Attachment is the host's end of a process's output. To close it leaves the process running.
type Attachment struct {
	PID int // as the machine's commands see it

	conn   net.Conn
	reader *bufio.Reader
	data   []byte
}

// Start starts a process, and is attached to it from its first byte of output. The attachment is closed when ctx is done.
func Start(ctx context.Context, agent *client.Client, request StartRequest) (*Attachment, error) {
	return newAttachment(start.Open(ctx, agent, request))
}

// Attach follows a process that is running, or has lately ended. It begins with the recent output that no reader has
// had. The attachment is closed when ctx is done.
func Attach(ctx context.Context, agent *client.Client, process Selector) (*Attachment, error) {
	return newAttachment(attach.Open(ctx, agent, process))
}

func newAttachment(conn net.Conn, err error) (*Attachment, error) {
	if err != nil {
		return nil, err
	}
	a := &Attachment{conn: conn, reader: bufio.NewReaderSize(conn, 1<<10)}
	kind, err := a.read()
	if err == nil && (kind != started || len(a.data) != 4) {
		err = errors.New("the agent's stream does not begin with a pid")
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	a.PID = int(binary.BigEndian.Uint32(a.data))
	return a, nil
}

// Next waits for the next event. The last is of kind [Ended]. An error says that the agent is gone or the attachment
// closed, and nothing of the process.
func (a *Attachment) Next() (Event, error) {
	kind, err := a.read()
	switch {
	case err != nil:
		return Event{}, err
	case kind == Ended:
		event := Event{Kind: Ended}
		err := json.Unmarshal(a.data, &event.Exit)
		return event, err
	case kind == started || kind > Ended:
		return Event{}, fmt.Errorf("the agent's stream has a frame of kind %d", kind)
	}
	return Event{Kind: kind, Data: a.data}, nil
}

// Await says whether [Attachment.Next] has something to tell within a time, be it an error.
func (a *Attachment) Await(patience time.Duration) bool {
	_ = a.conn.SetReadDeadline(time.Now().Add(patience)) // if it is closed, Peek says so
	_, err := a.reader.Peek(1)
	_ = a.conn.SetReadDeadline(time.Time{})
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// Buffered says whether some of the next event has arrived, so that a relay may put off its flush.
func (a *Attachment) Buffered() bool { return a.reader.Buffered() > 0 }

// Close may be called from any goroutine.
func (a *Attachment) Close() error { return a.conn.Close() }

func (a *Attachment) read() (Kind, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(a.reader, header[:]); err != nil {
		return 0, fmt.Errorf("the process's stream broke off: %w", err)
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > MaxChunk { // a container's agent is within its guest's reach
		return 0, fmt.Errorf("the agent's stream has a frame of %d bytes", size)
	}
	a.data = slices.Grow(a.data[:0], int(size))[:size]
	if _, err := io.ReadFull(a.reader, a.data); err != nil {
		return 0, fmt.Errorf("the process's stream broke off: %w", err)
	}
	return Kind(header[0]), nil
}
