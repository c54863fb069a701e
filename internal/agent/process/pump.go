//go:build linux

package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const (
	// pipeSize is what a pipe holds, so that one read takes all that was written to it before the other was.
	pipeSize = 64 << 10
	// terminalSize is more than a pty holds.
	terminalSize = 128 << 10
)

var buffers = sync.Pool{New: func() any { return new([pipeSize]byte) }}

// A pump copies a command's output. It reads the pipes in the order in which they were written to, which only epoll
// can tell, and has no buffer while it waits. After the first process's output it goes on reading, and drops what it
// reads, so that those left behind neither block nor get SIGPIPE.
type pump struct {
	epoll   int
	bell    *os.File // epoll, in the runtime's poller
	sources []source

	limit, passed int64 // bytes; a limit of 0 is none
	overflow      func()

	atFlush atomic.Pointer[func()]
	flushed chan struct{}
	stopped atomic.Bool
}

type source struct {
	fd       int
	terminal bool // the descriptor is not the pump's own
	to       io.Writer
}

// newPump makes a pump that calls overflow instead of passing more than limit bytes.
func newPump(limit int64, overflow func()) (*pump, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	return &pump{epoll: epoll, bell: fds.Pollable(epoll, "output"), limit: limit, overflow: overflow, flushed: make(chan struct{})}, nil
}

// pipe makes a pipe that leads to a writer, and gives the command's end.
func (p *pump) pipe(to io.Writer) (*os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("make a pipe: %w", err)
	}
	p.sources = append(p.sources, source{fd: ends[0], to: to})
	_, err := unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK)
	return os.NewFile(uintptr(ends[1]), "output"), errors.Join(err, p.arm(unix.EPOLL_CTL_ADD, len(p.sources)-1))
}

// terminal adds the master of a pty, which does not block, and stays open for as long as the pump runs.
func (p *pump) terminal(master *os.File, to io.Writer) error {
	raw, err := master.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { p.sources = append(p.sources, source{fd: int(fd), terminal: true, to: to}) })
	}
	if err == nil {
		err = p.arm(unix.EPOLL_CTL_ADD, len(p.sources)-1)
	}
	return err
}

// arm asks for one event of a source. With no more than that, its place in the queue is that of its oldest unread byte.
func (p *pump) arm(operation, index int) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(index)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.epoll, operation, p.sources[index].fd, &event))
}

// run copies until the pump has been flushed, and then discards until it is stopped.
func (p *pump) run() {
	for p.atFlush.Load() == nil {
		p.turn()
	}
	p.drain()
	(*p.atFlush.Load())()
	close(p.flushed)
	for i := range p.sources {
		p.sources[i].to = io.Discard
	}
	for !p.stopped.Load() {
		p.turn()
	}
}

// flush has the pump write what has been printed so far, call done, and close flushed. It does not wait.
func (p *pump) flush(done func()) {
	p.atFlush.Store(&done)
	p.interrupt()
}

// stop makes run return, once it has flushed.
func (p *pump) stop() {
	p.stopped.Store(true)
	p.interrupt()
}

func (p *pump) interrupt() { _ = p.bell.SetReadDeadline(time.Unix(1, 0)) }

// ready gives the sources that have something to read, oldest first. If asked to, it waits for one or for an interruption.
func (p *pump) ready(wait bool) []unix.EpollEvent {
	events, n := make([]unix.EpollEvent, 2), 0
	poll := func(uintptr) bool {
		for err := error(unix.EINTR); err == unix.EINTR; {
			n, err = unix.EpollWait(p.epoll, events, 0)
		}
		return n > 0
	}
	if raw, _ := p.bell.SyscallConn(); !wait { // it fails only for a nil file
		poll(0)
	} else if raw.Read(poll) != nil {
		_ = p.bell.SetReadDeadline(time.Time{}) // the caller looks at the reason next
	}
	return events[:max(n, 0)]
}

// turn reads once from each source that is ready.
func (p *pump) turn() {
	for _, event := range p.ready(true) {
		p.move(int(event.Fd), pipeSize)
	}
}

// drain moves what the sources hold now, and not much more: those left behind may never stop printing.
func (p *pump) drain() {
	var order []int
	for _, event := range p.ready(false) {
		order = append(order, int(event.Fd))
	}
	if len(order) == 0 && p.sources[0].terminal { // a read waits for what is still on its way through the pty
		order = []int{0}
	}
	for _, index := range order {
		left := terminalSize
		if !p.sources[index].terminal {
			left, _ = unix.IoctlGetInt(p.sources[index].fd, unix.TIOCINQ)
		}
		for n := 1; n > 0 && left > 0; left -= n {
			n = p.move(index, left)
		}
		_ = p.arm(unix.EPOLL_CTL_MOD, index)
	}
}

// move reads up to most bytes from a source, writes them, and says how many there were.
func (p *pump) move(index, most int) int {
	buffer := buffers.Get().(*[pipeSize]byte)
	defer buffers.Put(buffer)
	n, err := unix.Read(p.sources[index].fd, buffer[:min(most, pipeSize)])
	if n > 0 || err == unix.EAGAIN || err == unix.EINTR { // or else it has reached its end
		_ = p.arm(unix.EPOLL_CTL_MOD, index) // which needs no memory, and so cannot fail
	}
	if n <= 0 {
		return 0
	}
	data := buffer[:n]
	if p.limit > 0 && int64(n) > p.limit-p.passed {
		data = data[:p.limit-p.passed]
		p.overflow()
	}
	p.passed += int64(len(data))
	if to := p.sources[index].to; to != nil && len(data) > 0 {
		_, _ = to.Write(data) // a writer that has failed is no reason to hold up the command
	}
	return n
}

func (p *pump) close() {
	_ = p.bell.Close()
	for _, s := range p.sources {
		if !s.terminal {
			fds.CloseAll(s.fd)
		}
	}
}
