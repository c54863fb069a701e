//go:build linux

package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Conn is the host's end of a child's socket. Closing it makes the child kill its descendants and
// exit. Any goroutine may send, but only one at a time may receive.
type Conn struct {
	file    *os.File
	raw     syscall.RawConn
	sending sync.Mutex
	events  []Reply // that arrived ahead of an answer
}

// Reply is a message from a child, with the descriptors that it gave.
type Reply struct {
	forked.Reply
	Files []int
}

// Pair makes a socket for a new child. The caller closes theirs once the child has it.
func Pair() (ours *Conn, theirs int, err error) { return pair(unix.SOCK_STREAM) }

func pair(kind int) (*Conn, int, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, -1, fmt.Errorf("make a socket pair: %w", err)
	}
	file := fds.Pollable(ends[0], "child")
	raw, _ := file.SyscallConn() // fails only for a nil file
	return &Conn{file: file, raw: raw}, ends[1], nil
}

// Close lets the child go.
func (c *Conn) Close() { _ = c.file.Close() }

// SetDeadline bounds all waiting on the child.
func (c *Conn) SetDeadline(t time.Time) { _ = c.file.SetDeadline(t) }

// Within bounds all waiting on the child by ctx and by limit, until done is called. A wait that either
// cuts short gives [os.ErrDeadlineExceeded], and may leave a program half sent or unanswered.
func (c *Conn) Within(ctx context.Context, limit time.Duration) (done func()) {
	c.SetDeadline(time.Now().Add(limit))
	var interrupting sync.WaitGroup
	interrupting.Add(1)
	stop := context.AfterFunc(ctx, func() {
		c.SetDeadline(time.Unix(1, 0))
		interrupting.Done()
	})
	return func() {
		if stop() {
			interrupting.Done()
		}
		interrupting.Wait() // or a late interruption would hit the next wait
		c.SetDeadline(time.Time{})
	}
}

// Quiet says whether the child is alive and has sent nothing.
func (c *Conn) Quiet() (quiet bool) {
	_ = c.raw.Control(func(fd uintptr) {
		_, _, err := unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK)
		quiet = err == unix.EAGAIN
	})
	return quiet
}

// Alive says whether the child still has its end of the socket, whatever it has sent.
func (c *Conn) Alive() (alive bool) {
	_ = c.raw.Control(func(fd uintptr) {
		hungUp, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
		alive = hungUp <= 0
	})
	return alive
}

// Run sends a program and waits for its answer.
func (c *Conn) Run(p *Program) (Reply, error) {
	if err := c.Send(p); err != nil {
		return Reply{}, err
	}
	return c.Await(p)
}

// Send sends a program without waiting for it to run.
func (c *Conn) Send(p *Program) error {
	frame, err := p.encode()
	if err != nil {
		return err
	}
	return c.write(frame, p.files)
}

// Await waits for the answer to p, which must be the oldest program not yet answered.
func (c *Conn) Await(p *Program) (Reply, error) {
	for {
		reply, err := c.read()
		switch {
		case err != nil, reply.Event == forked.Done:
			return reply, err
		case reply.Event == forked.Failed:
			fds.CloseAll(reply.Files...)
			return Reply{Reply: reply.Reply}, p.failure(reply.Reply)
		}
		c.events = append(c.events, reply)
	}
}

// Next waits for the next message of any kind.
func (c *Conn) Next() (Reply, error) {
	if len(c.events) > 0 {
		reply := c.events[0]
		c.events = c.events[1:]
		return reply, nil
	}
	return c.read()
}

func (c *Conn) write(frame []byte, files []int) error {
	var control []byte
	if len(files) > 0 {
		control = unix.UnixRights(files...)
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	var failure error
	err := c.raw.Write(func(fd uintptr) bool {
		for len(frame) > 0 {
			var n int
			if n, failure = unix.SendmsgN(int(fd), frame, control, nil, unix.MSG_NOSIGNAL); failure != nil {
				return failure != unix.EAGAIN
			}
			frame, control = frame[n:], nil
		}
		return true
	})
	return gone(errors.Join(err, failure))
}

func (c *Conn) read() (Reply, error) {
	var reply Reply
	var n, controlLen, flags int
	var failure error
	buffer, control := forked.Bytes(&reply.Reply), make([]byte, unix.CmsgSpace(16*4))
	err := c.raw.Read(func(fd uintptr) bool {
		n, controlLen, flags, _, failure = unix.Recvmsg(int(fd), buffer, control, unix.MSG_CMSG_CLOEXEC)
		return failure != unix.EAGAIN
	})
	if err = errors.Join(err, failure); err == nil && n != len(buffer) {
		err = io.EOF
	}
	if err != nil {
		return Reply{}, gone(err)
	}
	reply.Files = forked.Descriptors(control[:controlLen])
	if flags&unix.MSG_CTRUNC != 0 {
		fds.CloseAll(reply.Files...)
		return Reply{Reply: reply.Reply}, fmt.Errorf("receive descriptors from the sandbox: %w", unix.EMFILE)
	}
	return reply, nil
}

func gone(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
		return ErrGone
	}
	return err
}
