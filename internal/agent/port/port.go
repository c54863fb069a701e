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

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// Request names a TCP port of the machine's loopback.
type Request struct {
	Port uint16 `json:"port"`
}

// Dial carries one connection. It is refused with status 502 if nothing listens.
const Dial rpc.Stream[Request] = "/ports/dial"

// Serve adds [Dial] to an agent. dial connects as the machine's commands would.
func Serve(table rpc.Table, dial func(ctx context.Context, network, address string) (net.Conn, error)) {
	Dial.Handle(table, func(ctx context.Context, in Request) (rpc.Talk, error) {
		guest, err := dial(ctx, "tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(in.Port))))
		if errors.Is(err, syscall.ECONNREFUSED) { // a server on "localhost" may have chosen either
			guest, _ = dial(ctx, "tcp6", net.JoinHostPort("::1", strconv.Itoa(int(in.Port))))
		}
		switch {
		case guest != nil:
			return func(host net.Conn) { join(host, guest) }, nil
		case errors.Is(err, syscall.ECONNREFUSED):
			return nil, rpc.Refuse(http.StatusBadGateway, "nothing in the sandbox listens on port %d", in.Port)
		}
		return nil, rpc.Refuse(http.StatusBadGateway, "cannot reach port %d: %v", in.Port, err)
	})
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
