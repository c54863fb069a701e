//go:build linux

package forked

import (
	"syscall"
	"unsafe"
)

// receive reaps children until a whole program has arrived. It reports false once the host is gone.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) receive() bool {
	p.poll[0].fd, p.poll[0].events = Control, pollIn
	p.poll[1].fd, p.poll[1].events = childFD, pollIn
	for {
		if p.lingers {
			if _, errno := sys(syscall.SYS_WAIT4, ^uintptr(0), 0, syscall.WNOHANG, 0); errno == syscall.ECHILD {
				p.lingers = false
				p.send(Deserted, 0)
			}
		}
		if _, errno := sys(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&p.poll)), 2, 0, 0); errno == syscall.EINTR {
			continue
		} else if errno != 0 {
			return false
		}
		if p.poll[1].revents != 0 {
			try(syscall.SYS_READ, childFD, uintptr(unsafe.Pointer(&p.buffer)), unsafe.Sizeof(p.buffer), 0)
			p.reap(syscall.WNOHANG)
		}
		if p.poll[0].revents != 0 {
			break
		}
	}
	const flags = syscall.MSG_WAITALL | syscall.MSG_CMSG_CLOEXEC
	p.aim(uintptr(unsafe.Pointer(&p.header)), unsafe.Sizeof(p.header), uintptr(unsafe.Pointer(&p.in)), unsafe.Sizeof(p.in))
	n, _ := sys(syscall.SYS_RECVMSG, Control, uintptr(unsafe.Pointer(&p.msg)), flags, ReplyMark)
	if n != unsafe.Sizeof(p.header) || p.msg.flags&syscall.MSG_CTRUNC != 0 || p.header.Size > MaxBody {
		return false
	}
	for got := uintptr(0); got < uintptr(p.header.Size); got += n {
		n, _ = sys(syscall.SYS_READ, Control, uintptr(p.at(got)), uintptr(p.header.Size)-got, 0)
		if int(n) <= 0 {
			return false
		}
	}
	return true
}

// run executes the program in p.body and answers it.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) run() {
	const size = unsafe.Sizeof(Op{})
	first := uintptr(p.header.Size) - uintptr(p.header.Ops)*size
	var result uintptr
	var errno syscall.Errno
	var tolerated uint64
	event := Done
	for i := uintptr(0); i < uintptr(p.header.Ops); i++ {
		op := (*Op)(p.at(first + i*size))
		p.load(op)
		switch op.Code {
		case OpFork:
			announcement := syscall.SIGCHLD
			if p.args[2] != 0 {
				announcement = asideSignal
			}
			if result, errno = sys(syscall.SYS_CLONE, uintptr(announcement), 0, 0, 0); result == 0 {
				p.adopt(p.args[0])
				return
			}
			if errno == 0 && p.args[1] != 0 {
				p.watched = result
			}
		case OpSweep:
			errno = p.sweep()
		case OpLinger:
			p.lingers, errno = true, 0
		case OpRelocate, OpCopy, OpGive, OpClear:
			result, errno = p.edit(op), 0
		default:
			result, _, errno = syscall.RawSyscall6(uintptr(op.Code), p.args[0], p.args[1], p.args[2], p.args[3], p.args[4], p.args[5])
		}
		if errno == 0 {
			if op.Out != 0 {
				*(*int32)(p.at(uintptr(op.Out))) = int32(result)
			}
			continue
		}
		if op.Tolerate>>errno&1 == 0 {
			event, result = Failed, i
			break
		}
		tolerated |= 1 << errno
		i += uintptr(op.Skip)
	}
	p.reply.Errno, p.reply.Tolerated = uint32(errno), tolerated
	p.send(event, int32(result))
	p.closeFrom(FirstFree)
}

// load evaluates op's arguments into p.args.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) load(op *Op) {
	for i := 0; i < len(p.args); i++ {
		value := uintptr(op.Args[i])
		switch op.Kinds[i] {
		case Address:
			value = uintptr(p.at(value))
		case Slot:
			value = uintptr(*(*int32)(p.at(value)))
		case File:
			value = uintptr(*(*int32)(unsafe.Add(unsafe.Pointer(&p.in.fds), value*4)))
		}
		p.args[i] = value
	}
}

// edit performs the operations that only touch memory.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) edit(op *Op) uintptr {
	target := *(*unsafe.Pointer)(unsafe.Pointer(&p.args))
	switch op.Code {
	case OpRelocate:
		for i := uintptr(0); i < p.args[1]; i++ {
			*(*uintptr)(unsafe.Add(target, i*8)) += uintptr(p.at(0))
		}
	case OpClear:
		for i := uintptr(0); i < p.args[1]; i++ {
			*(*byte)(unsafe.Add(target, i)) = 0
		}
	case OpGive:
		*(*int32)(unsafe.Add(unsafe.Pointer(&p.out.fds), p.given*4)) = int32(p.args[0])
		p.given++
	}
	return p.args[0]
}

// reap collects every child that has ended, and reports on the watched one. Without WNOHANG in flags
// it first waits for one. It says whether no child is left.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) reap(flags uintptr) (alone bool) {
	var event Event
	var status int32
	for {
		pid, errno := sys(syscall.SYS_WAIT4, ^uintptr(0), uintptr(unsafe.Pointer(&p.status)), flags|syscall.WUNTRACED|waitAll, 0)
		if errno != 0 || pid == 0 {
			alone = errno == syscall.ECHILD
			break
		}
		flags = syscall.WNOHANG
		if pid == p.watched {
			event, status = Stopped, p.status
			if status&0xff != 0x7f {
				event, p.watched = Exited, 0
			}
		}
	}
	if event != 0 {
		if alone {
			p.reply.Alone = 1
		}
		p.send(event, status)
	}
	return alone
}

// sweep kills and reaps every descendant. The init of a pid namespace can do that at a stroke. Any
// other child is a subreaper, and kills its children until no more orphans arrive. The pid of a child
// that has not been reaped cannot have passed to another process. And until then it counts against the
// limit on processes, so a fork bomb gets no room from those that die first. A subreaper never waits for
// a death without looking again, since a child that its own child traces dies unannounced.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) sweep() syscall.Errno {
	self, _ := sys(syscall.SYS_GETPID, 0, 0, 0, 0)
	for flags := uintptr(syscall.WNOHANG); !p.reap(flags); {
		if self == 1 {
			try(syscall.SYS_KILL, ^uintptr(0), uintptr(syscall.SIGKILL), 0, 0)
			flags = 0
			continue
		}
		for before := uintptr(0); ; {
			count, errno := p.killChildren()
			if errno != 0 {
				return errno
			}
			if count <= before && before != 0 {
				break
			}
			// Wait for the next death, or if there are many, give all of them a moment.
			before, p.pause.Nsec = max(count, 1), 2e6
			watched := uintptr(1)
			if count > 16 {
				watched, p.pause.Nsec = 0, 20e6
			}
			p.poll[1].fd, p.poll[1].events = childFD, pollIn
			try(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&p.poll[1])), watched, uintptr(unsafe.Pointer(&p.pause)), 0)
			try(syscall.SYS_READ, childFD, uintptr(unsafe.Pointer(&p.buffer)), unsafe.Sizeof(p.buffer), 0)
		}
	}
	p.reply.Alone = 1
	return 0
}

//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) killChildren() (count uintptr, errno syscall.Errno) {
	const path = "/proc/thread-self/children\x00"
	fd, errno := sys(syscall.SYS_OPENAT, atCwd, uintptr(unsafe.Pointer(unsafe.StringData(path))), syscall.O_CLOEXEC, 0)
	if errno != 0 {
		return 0, errno
	}
	for pid := uintptr(0); ; {
		n, _ := sys(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&p.buffer)), unsafe.Sizeof(p.buffer), 0)
		if int(n) <= 0 {
			break
		}
		for i := uintptr(0); i < n; i++ {
			if digit := p.buffer[i%unsafe.Sizeof(p.buffer)]; digit != ' ' {
				pid = pid*10 + uintptr(digit-'0')
			} else if pid != 0 {
				try(syscall.SYS_KILL, pid, uintptr(syscall.SIGKILL), 0, 0)
				pid, count = 0, count+1
			}
		}
	}
	try(syscall.SYS_CLOSE, fd, 0, 0, 0)
	return count, 0
}

// send completes p.reply and sends it, with the descriptors given so far.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) send(event Event, value int32) {
	const children = ^uintptr(0)
	try(syscall.SYS_GETRUSAGE, children, uintptr(unsafe.Pointer(&p.usage)), 0, 0)
	p.reply.Event, p.reply.Value, p.reply.MaxRSS = event, value, p.usage.Maxrss
	p.reply.CPU = (p.usage.Utime.Sec+p.usage.Stime.Sec)*1e6 + p.usage.Utime.Usec + p.usage.Stime.Usec
	var length uintptr
	if p.given != 0 {
		length = unsafe.Sizeof(p.out.header) + p.given*4
		p.out.header.Len, p.out.header.Level, p.out.header.Type = uint64(length), syscall.SOL_SOCKET, syscall.SCM_RIGHTS
	}
	p.aim(uintptr(unsafe.Pointer(&p.reply)), unsafe.Sizeof(p.reply), uintptr(unsafe.Pointer(&p.out)), length)
	try(syscall.SYS_SENDMSG, Control, uintptr(unsafe.Pointer(&p.msg)), syscall.MSG_NOSIGNAL, ReplyMark)
	p.given, p.reply.Alone = 0, 0
}

// aim points p.msg at a buffer and a control buffer.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) aim(base, length, control, controlLen uintptr) {
	p.msg.base, p.msg.length, p.msg.control, p.msg.controlLen = base, length, control, controlLen
	p.msg.iov, p.msg.iovLen = uintptr(unsafe.Pointer(&p.msg.base)), 1
}

//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) at(offset uintptr) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(&p.body), offset)
}
