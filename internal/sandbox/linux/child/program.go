//go:build linux

package child

import (
	"encoding/binary"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
)

// Arg is an argument that is only known inside the child: an address, a result or a descriptor.
type Arg struct {
	kind  forked.Kind
	value uint64
}

// At gives the address n bytes after a.
func (a Arg) At(n int) Arg { return Arg{forked.Address, a.value + uint64(n)} }

// Program is a list of system calls with their data. The zero value is an empty program.
type Program struct {
	data  []byte
	ops   []forked.Op
	steps []step
	files []int
}

// Large gives an empty program with room for building a sandbox.
func Large() *Program { return &Program{data: make([]byte, 0, 16<<10), ops: make([]forked.Op, 0, 400)} }

// step names the operations from first on.
type step struct {
	first         int
	verb, subject string
}

// Step says what the following calls are for, as in ("mount", "/data").
func (p *Program) Step(verb, subject string) {
	p.steps = append(p.steps, step{len(p.ops), verb, subject})
}

// Call appends a system call, and gives its result. An argument is an int, an [Arg] or a string.
func (p *Program) Call(code uint32, args ...any) Arg {
	result := p.Bytes(make([]byte, 4))
	op := forked.Op{Code: code, Out: uint32(result.value)}
	for i, arg := range args {
		var a Arg
		switch arg := arg.(type) {
		case int:
			a.value = uint64(arg)
		case string:
			a = p.String(arg)
		default:
			a = arg.(Arg)
		}
		op.Kinds[i], op.Args[i] = a.kind, a.value
	}
	p.ops = append(p.ops, op)
	return Arg{forked.Slot, result.value}
}

// Tolerate lets the last call fail with any of errnos.
func (p *Program) Tolerate(errnos ...syscall.Errno) {
	for _, errno := range errnos {
		p.ops[len(p.ops)-1].Tolerate |= 1 << errno
	}
}

// Optional lets the last call fail with any of errnos, and passes over the calls that then adds if it does.
func (p *Program) Optional(then func(), errnos ...syscall.Errno) {
	p.Tolerate(errnos...)
	last := len(p.ops) - 1
	then()
	p.ops[last].Skip = uint16(len(p.ops) - 1 - last)
}

// Bytes places data in the program, aligned for any structure, and gives its address.
func (p *Program) Bytes(data []byte) Arg {
	p.align()
	at := len(p.data)
	p.data = append(p.data, data...)
	return Arg{forked.Address, uint64(at)}
}

func (p *Program) align() {
	for len(p.data) == 0 || len(p.data)%8 != 0 { // offset 0 stands for "no result"
		p.data = append(p.data, 0)
	}
}

// String places a C string.
func (p *Program) String(s string) Arg {
	at := p.Bytes(nil)
	p.data = append(append(p.data, s...), 0)
	return at
}

// Words places a structure of 64-bit fields.
func (p *Program) Words(words ...uint64) Arg {
	at := p.Bytes(nil)
	for _, word := range words {
		p.data = binary.NativeEndian.AppendUint64(p.data, word)
	}
	return at
}

// Strings places a null-terminated array of C strings.
func (p *Program) Strings(list []string) Arg {
	offsets := make([]uint64, len(list)+1)
	for i, s := range list {
		offsets[i] = p.String(s).value
	}
	at := p.Words(offsets...)
	p.Call(forked.OpRelocate, at, len(list))
	return at
}

// Sized places a structure that holds a count and then a pointer to data.
func (p *Program) Sized(count int, data Arg) Arg {
	at := p.Words(uint64(count), data.value)
	p.Call(forked.OpRelocate, at.At(8), 1)
	return at
}

// Store writes value to address as an int32.
func (p *Program) Store(address, value Arg) {
	p.Call(forked.OpCopy, value)
	p.ops[len(p.ops)-1].Out = uint32(address.value)
}

// File sends a descriptor along. The caller keeps it open until the program has been sent.
func (p *Program) File(fd int) Arg {
	p.files = append(p.files, fd)
	return Arg{forked.File, uint64(len(p.files) - 1)}
}

// Give sends a descriptor of the child's back with the reply.
func (p *Program) Give(fd Arg) { p.Call(forked.OpGive, fd) }

// encode gives the header and the body.
func (p *Program) encode() ([]byte, error) {
	p.align()
	size := len(p.data) + len(p.ops)*len(forked.Bytes(&forked.Op{}))
	if size > forked.MaxBody || len(p.files) > forked.MaxFiles {
		return nil, syscall.E2BIG
	}
	header := forked.Bytes(&forked.Header{Size: uint32(size), Ops: uint32(len(p.ops))})
	frame := append(append(make([]byte, 0, len(header)+size), header...), p.data...)
	for i := range p.ops {
		frame = append(frame, forked.Bytes(&p.ops[i])...)
	}
	return frame, nil
}

func (p *Program) failure(reply forked.Reply) error {
	failed := &Error{Verb: "system call", Errno: syscall.Errno(reply.Errno)}
	for _, s := range p.steps {
		if s.first <= int(reply.Value) {
			failed.Verb, failed.Subject = s.verb, s.subject
		}
	}
	return failed
}
