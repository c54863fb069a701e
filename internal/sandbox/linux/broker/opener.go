//go:build linux

package broker

import (
	"errors"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

const (
	// MaxOpeners bounds the calls of one command that can be blocked at once, as on a FIFO.
	MaxOpeners = 8
	// pause is how often a call that has to wait looks at its caller, and how soon it asks for another opener.
	pause = 50 * time.Millisecond
	// patience is how long a call waits while no opener comes free. It may be the very call that they all wait for.
	patience = 2 * time.Second
	// spare is a descriptor above all that an opener holds.
	spare = 32
)

// opener is a forked child that opens files for a command. No filter stops its openat2, so the guest must never
// get at its memory or its descriptors.
type opener struct {
	conn   *child.Conn
	pid    int // as the guest sees it
	pidfd  int
	broken bool
}

// openers are those of one command. There is none until the first call, and a second only if the first is held up.
type openers struct {
	fork func(others int) (*child.Conn, error)
	idle chan *opener

	mu     sync.Mutex
	count  int
	freed  time.Time // when a call last gave one back
	closed bool
}

// with lends use an opener.
func (all *openers) with(c call, use func(*opener) error) error {
	o, err := all.take(c)
	if err != nil {
		return err
	}
	defer all.put(o)
	return use(o)
}

func (all *openers) take(c call) (*opener, error) {
	for most, began := 1, time.Now(); ; {
		if others, ok := all.reserve(most); ok {
			return all.start(c, others)
		}
		select {
		case o := <-all.idle:
			if o.conn.Alive() { // the guest can kill it
				return o, nil
			}
			o.broken = true
			all.put(o)
		case <-time.After(pause):
			if err := c.interruption(); err != nil {
				return nil, err
			}
			if time.Since(began) > patience && all.stuck() {
				return nil, unix.ENOSYS
			}
			most = MaxOpeners
		}
	}
}

func (all *openers) stuck() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.count == MaxOpeners && time.Since(all.freed) > patience
}

// reserve counts a new opener, unless there are most already.
func (all *openers) reserve(most int) (others int, ok bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.count >= most {
		return 0, false
	}
	all.count++
	return all.count - 1, true
}

func (all *openers) start(c call, others int) (_ *opener, err error) {
	o := &opener{pidfd: -1}
	if o.conn, err = all.fork(others); err == nil {
		err = o.greet(c)
	}
	if err == nil {
		return o, nil
	}
	o.broken = true
	all.put(o)
	if err != errRestart {
		err = unix.ENOSYS
	}
	return nil, err
}

func (all *openers) put(o *opener) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.freed = time.Now()
	if o.broken || all.closed {
		all.count--
		o.close()
	} else {
		all.idle <- o
	}
}

func (all *openers) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	for {
		select {
		case o := <-all.idle:
			all.count--
			o.close()
		default:
			return
		}
	}
}

// greet waits until a new child is confined, and learns who it is.
func (o *opener) greet(c call) error {
	if _, err := o.await(c, new(child.Program)); err != nil {
		return err
	}
	program := new(child.Program)
	program.Call(unix.SYS_PRCTL, unix.PR_SET_NAME, "hutch-opener")
	program.Give(program.Call(unix.SYS_PIDFD_OPEN, program.Call(unix.SYS_GETPID), 0))
	program.Call(unix.SYS_GETPID)
	reply, err := o.run(c, program)
	if err == nil {
		o.pid, o.pidfd = int(reply.Value), reply.Files[0]
	}
	return err
}

// run has the opener run a program for a call. An error is the errno for the caller.
func (o *opener) run(c call, program *child.Program) (child.Reply, error) {
	if !c.Waiting() {
		return child.Reply{}, unix.ESRCH
	}
	o.conn.SetDeadline(time.Time{})
	if o.conn.Send(program) != nil {
		o.broken = true
		return child.Reply{}, unix.EINTR
	}
	return o.await(c, program)
}

// await gives up, and the opener with it, if the caller dies or gets a signal.
func (o *opener) await(c call, program *child.Program) (child.Reply, error) {
	for {
		o.conn.SetDeadline(time.Now().Add(pause))
		reply, err := o.conn.Await(program)
		if failed, ok := errors.AsType[*child.Error](err); ok {
			return reply, failed.Errno
		}
		switch {
		case err == nil:
			return reply, nil
		case errors.Is(err, unix.EMFILE):
			return reply, unix.ENFILE // the host has run out, and not the caller
		case !errors.Is(err, os.ErrDeadlineExceeded):
			o.broken = true
			return reply, unix.EINTR
		}
		if err := c.interruption(); err == unix.ESRCH || err != nil && o.blocked() {
			o.broken = true
			return reply, err
		}
	}
}

// blocked says whether the opener sleeps where a signal would interrupt it. One that is only slow may have made a file.
func (o *opener) blocked() bool {
	return o.stat().State == 'S' && o.conn.Quiet()
}

func (o *opener) stat() procfs.Stat {
	stat, _ := procfs.StatOf(int(readTable("/proc/self/fdinfo/"+strconv.Itoa(o.pidfd)).number("Pid", 10)))
	return stat
}

func (o *opener) close() {
	if o.conn != nil {
		o.conn.Close()
	}
	if o.pidfd >= 0 {
		_ = unix.PidfdSendSignal(o.pidfd, unix.SIGKILL, nil, 0) // one that is blocked does not see its socket close
		fds.CloseAll(o.pidfd)
	}
}
