// Package port connects the host to the servers that a machine's commands run on its loopback.
package port

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// Request names a TCP port of the machine's loopback.
type Request struct {
	Port uint16 `json:"port"`
}

// The limits. A local keeper is outside the sandbox, so the guest's own do not hold for what it has open.
const (
	// MaxConnections is how many a machine may have at once.
	MaxConnections = 1024
	// patience is how long a guest may leave unread what it is sent. Meanwhile the agent does not read either, and so
	// cannot tell that the host has gone.
	patience = 2 * time.Minute
)

// Dial carries one connection. It is refused with status 502 if nothing listens, and 429 if there are too many.
const Dial rpc.Stream[Request] = "/ports/dial"

// A Dialer connects as the machine's commands would.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Serve adds [Dial] to an agent.
func Serve(table rpc.Table, dial Dialer) {
	s := &service{dial: dial, open: make(chan struct{}, MaxConnections), patience: patience}
	Dial.Handle(table, s.accept)
}

type service struct {
	dial     Dialer
	open     chan struct{} // has a token for each connection
	patience time.Duration
}

func (s *service) accept(ctx context.Context, in Request) (rpc.Talk, error) {
	select {
	case s.open <- struct{}{}:
	default:
		return nil, rpc.Refuse(http.StatusTooManyRequests, "%d connections lead to the sandbox's ports, which is the most; close some", cap(s.open))
	}
	guest, err := s.connect(ctx, strconv.Itoa(int(in.Port)))
	if err != nil {
		<-s.open
		return nil, err
	}
	return func(host net.Conn) {
		join(host, impatient{guest, s.patience})
		<-s.open
	}, nil
}

func (s *service) connect(ctx context.Context, port string) (net.Conn, error) {
	guest, err := s.dial(ctx, "tcp4", net.JoinHostPort("127.0.0.1", port))
	if errors.Is(err, syscall.ECONNREFUSED) { // a server on "localhost" may have chosen either
		guest, _ = s.dial(ctx, "tcp6", net.JoinHostPort("::1", port))
	}
	switch {
	case guest != nil:
		return guest, nil
	case errors.Is(err, syscall.ECONNREFUSED):
		return nil, rpc.Refuse(http.StatusBadGateway, "nothing in the sandbox listens on port %s", port)
	}
	return nil, rpc.Refuse(http.StatusBadGateway, "cannot reach port %s: %v", port, err)
}

// impatient is a connection whose writes fail if they take too long. It also keeps [io.Copy] from splicing, which would
// hold two large pipes even while nothing is said, and those count against the quota of the host's user.
type impatient struct {
	net.Conn
	patience time.Duration
}

func (c impatient) Write(data []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.patience)) // if it is closed, Write says so
	return c.Conn.Write(data)
}

// join copies both ways, until either end has no more to say. HTTP and WebSockets need no half-closed connection,
// and a guest could keep one for ever.
func join(host, guest net.Conn) {
	var copying sync.WaitGroup
	for to, from := range map[net.Conn]net.Conn{host: guest, guest: host} {
		copying.Go(func() {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		})
	}
	copying.Wait()
}
