//go:build unix

package egress

import (
	"os"
	"sync"
	"syscall"
)

// A Refuser is the name server of a sandbox that has no network. No name exists, and each one that is
// asked for is recorded, so that the report can say which rule is missing.
type Refuser struct {
	filter  *Filter
	socket  *os.File
	raw     syscall.RawConn
	serving sync.WaitGroup
	reading sync.Mutex
}

// Refuse takes over a bound, pollable UDP socket, and answers its queries from f.
func Refuse(socket *os.File, f *Filter) *Refuser {
	r := &Refuser{filter: f, socket: socket}
	r.raw, _ = socket.SyscallConn() // fails only for a nil file
	r.serving.Go(func() {
		for r.raw.Read(r.answer) == nil { // until the socket is closed
		}
	})
	return r
}

// answer serves one query, and says whether there was one.
func (r *Refuser) answer(fd uintptr) bool {
	r.reading.Lock()
	defer r.reading.Unlock()
	var query [512]byte // the question always fits
	n, from, err := syscall.Recvfrom(int(fd), query[:], 0)
	if err != nil {
		return err != syscall.EAGAIN
	}
	client, ok := from.(*syscall.SockaddrInet4)
	if !ok {
		return true
	}
	if response := r.filter.Answer(query[:n], uint16(client.Port)); response != nil {
		_ = syscall.Sendto(int(fd), response, 0, from) // the client asks again
	}
	return true
}

// Flush serves the queries that are waiting, up to what a socket's buffer can hold.
func (r *Refuser) Flush() {
	_ = r.raw.Control(func(fd uintptr) {
		for i := 0; i < 1024 && r.answer(fd); i++ {
		}
	})
}

// Close closes the socket.
func (r *Refuser) Close() {
	_ = r.socket.Close()
	r.serving.Wait()
}
